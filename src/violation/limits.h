/* The causes of runs that broke a limit. For this folder only. */
#pragma once

#include "violation/finder.h"

/* Each runs the input stepped, as often and as far as it needs. */
struct error *loop_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                        struct cause *cause);
struct error *memory_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                          struct cause *cause);

/* Identifies the line of the crash's top frame. */
uint64_t loop_identity(const struct crash *crash, struct program *program, enum flaw flaw);
