/* Tells in words what MSan and TSan found. Both functions append their sentences. */
#pragma once

#include "violation/cause.h"

void sanitizer_tell_uninitialized(const struct cause *cause, const struct crash *crash,
                                  struct program *program, bytes_t *text);
void sanitizer_tell_race(const struct crash *crash, struct program *program, bytes_t *text);
