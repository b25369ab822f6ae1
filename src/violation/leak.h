/* A leak's cause is where the last reference to its block was lost. */
#pragma once

#include "violation/cause.h"

/* How it was lost. A leak's first link has this for its value. */
enum loss {
    LOSS_BRANCH,  /* after this branch, no path uses the variable that holds it */
    LOSS_CLEANUP, /* the same, and the branch led to this call, which frees other blocks */
    LOSS_THROWN,  /* this call did not return */
    LOSS_KEPT,    /* the function that took it here never gave it away */
    LOSS_OVERWRITTEN,
    LOSS_ORPHANED, /* the block that referred to it was freed here */
    LOSS_COUNT,
};

/* As cause_find(), for the leak that was allocated under the crash's stack. The links are the loss
 * (LINK_LOST), where the holder took the pointer if it matters, and the allocation. The cause's
 * `offset` is the number of other blocks that were lost with it. */
struct error *leak_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                        struct cause *ret);
