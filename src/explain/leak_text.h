/* Tells a leak's cause in words. */
#pragma once

#include "violation/cause.h"

/* Appends the sentences. */
void leak_text_tell(const struct cause *cause, const struct crash *crash, struct program *program,
                    bytes_t *text);
