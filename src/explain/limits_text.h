/* The diagnosis of a hang, or of a run that took too much memory. */
#pragma once

#include "violation/cause.h"

/* Appends it to `text`. The crash has a frame, or the cause a block. */
void limits_tell(const struct cause *cause, const struct crash *crash, struct program *program,
                 bytes_t *text);
