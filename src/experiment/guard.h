/* A guard is a place and a condition that would stop a bug's inputs before their fault, and no
 * passing input. It is a lead for a fix, and no more. */
#pragma once

#include "cause/cause.h"

enum guard_test { GUARD_NONE, GUARD_ZERO, GUARD_NEGATIVE, GUARD_ABOVE, GUARD_BELOW };

/* Plain data. */
struct guard {
    enum guard_test test;
    uint32_t link; /* of the cause */
    int64_t limit;
    uint32_t inputs, passing; /* it was tried on so many, and stopped all of the first alone */
    uint32_t reached;         /* how many of the passing ones came to its place */
};

/* What one run showed at each link of a cause. */
struct guard_run {
    struct patch_result seen[CAUSE_LINKS];
};

typedef VEC(struct guard_run) guard_runs_t;

/* Runs the input with a probe at each link. Appends what they saw to `crashing` or to `passing`, as
 * the run ends; either may be NULL. */
struct error *guard_observe(struct runner *runner, const struct cause *cause, const bytes_t *input,
                            guard_runs_t *crashing, guard_runs_t *passing);
/* The earliest exact guard that some passing run reached, or else any exact one; or GUARD_NONE. */
struct guard guard_choose(const struct cause *cause, const guard_runs_t *crashing,
                          const guard_runs_t *passing);
