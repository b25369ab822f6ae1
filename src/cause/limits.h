/* The causes of runs that broke a limit. For this folder only. */
#pragma once

#include "cause/finder.h"

/* Each runs the input stepped, as often and as far as it needs. */
struct error *loop_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                        struct cause *cause);
struct error *memory_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                          struct cause *cause);

/* As history_record(), but stops the run after about this many blocks or seconds. */
struct error *loop_record(struct runner *runner, const bytes_t *input, struct run_cap cap,
                          struct finder *finder);
/* Identifies the line of the crash's top frame. */
uint64_t loop_identity(const struct crash *crash, struct program *program, enum flaw flaw);
