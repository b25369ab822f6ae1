/* Experiments that tell whether a reduced input still has the original's bug. They cost runs, so
 * they are for inputs that have passed the test of same_crash.h. */
#pragma once

#include "experiment/guard.h"
#include "reduce/same_crash.h"

enum drift {
    DRIFT_NONE,
    DRIFT_GUARD,  /* most conditions that stop the original do not stop it */
    DRIFT_REPAIR, /* what cures the original does not cure it, or leaves another crash */
    DRIFT_CAUSE,
};

/* A candidate of the original's cause whose patch got it past the fault. */
struct cure {
    const struct candidate *candidate;
    uint64_t next_crash; /* the site where that run ended; 0 if it passed */
};

/* What stops and cures the original. A zeroed one knows of nothing. */
struct remedies {
    guards_t guards;
    VEC(struct cure) cures;
};

/* `same` must outlive the result. Call remedies_free() in any case. */
struct error *remedies_find(const struct same_crash *same, struct runner *runner,
                            const bytes_t *original, struct remedies *ret);
void remedies_free(struct remedies *remedies);

struct drift_test {
    bool traces_cause; /* else only if the repair needs it; it is set then */
    enum drift drift;
};

struct error *remedies_test(const struct remedies *remedies, const struct same_crash *same,
                            struct runner *runner, const bytes_t *input, struct drift_test *test);
