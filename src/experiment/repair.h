/* A repair puts a normal value in the place of a bad one, to see whether that cures a crash. */
#pragma once

#include "violation/cause.h"

enum repair_result {
    REPAIR_UNTRIED,
    REPAIR_CURED,  /* the run came through the old fault unharmed */
    REPAIR_FAILED, /* it crashed there as before */
    /* The repair never acted, or the run then never got there. Any change that makes a parser give
     * up early would "cure" a crash in that way. */
    REPAIR_AVOIDED,
    REPAIR_CUT, /* it was wanted, but the clock or the budget stopped it */
};

struct error *repair_try(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         const struct cause *cause, const struct patch *repair,
                         enum repair_result *ret);
/* The same, and *ran is its run. */
struct error *repair_run(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         const struct cause *cause, const struct patch *repair,
                         enum repair_result *ret, const struct run **ran);
