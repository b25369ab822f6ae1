#pragma once

#include "run/runner.h"

/* The error for a run in which none of `count` inputs crashed. It runs one of them again, to show
 * the command, how it ended and what it printed. */
MAKES_ERROR struct error *diagnose_no_crash(struct runner *runner, const bytes_t *input,
                                            const char *path, size_t count);
/* The error for a target that failed to run every input, as `problem` tells for one. */
MAKES_ERROR struct error *diagnose_failure(const struct target *target, const char *problem);
