/* The diagnosis of an exception or a panic. */
#pragma once

#include "violation/cause.h"

/* Appends a sentence on where it started. The crash has a frame. */
void thrown_tell(const struct cause *cause, const struct crash *crash, struct program *program,
                 bytes_t *text);
