/* Tells a target that failed to run from one that ran and passed, or ran and crashed. */
#pragma once

#include "run/judge.h"

/* Writes the end of what the run printed, as one line. */
void failure_last_words(const struct run *run, char *ret, size_t size);
/* Turns the judgement into an OUTCOME_ERROR if the target failed to run. May run it again. */
struct error *failure_check(struct runner *runner, const bytes_t *input,
                            struct judgement *judgement);
