/* A repair is one run of a crashing input with a candidate's patch, to see whether that cures it.
 */
#pragma once

#include "violation/cause.h"

enum repair_result {
    REPAIR_UNTRIED,
    REPAIR_CURED,  /* the run came through the fault, and went on soundly */
    REPAIR_FAILED, /* it crashed there as before */
    /* The patch never acted, or the run then never got there. Any change that makes a parser give
     * up early would "cure" a crash in that way. */
    REPAIR_AVOIDED,
    REPAIR_MOVED, /* it came through, but then crashed in a way that the patch may be to blame for
                   */
    REPAIR_CUT,   /* it was wanted, but the clock or the budget stopped it */
    REPAIR_RESULT_COUNT,
};

/* `ran` may be NULL; else it gets the last run. */
struct error *repair_try(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         const struct cause *cause, const struct patch *patch,
                         enum repair_result *ret, const struct run **ran);
