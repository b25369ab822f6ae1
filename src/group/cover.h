/* Makes groups of guesses, by choosing few candidates that together cover the table of evidence. */
#pragma once

#include "experiment/table.h"

/* What joins the guesses of a group. */
enum witness_kind {
    WITNESS_NONE,   /* the group is one guess */
    WITNESS_CURE,   /* one candidate cured this guess and others */
    WITNESS_ORIGIN, /* they propose one candidate, which was seen neither to cure nor to fail here
                     */
    WITNESS_CYCLE,  /* they recurse through the same calls */
};

struct placement {
    size_t label; /* equal within a group, and below the number of samples */
    enum witness_kind witness;
    uint64_t candidate; /* the key of the one that is the witness */
};

/* Whether a candidate seldom failed. A mere number, or one whose test was cut short, must also have
 * cured. */
bool cover_results_hold(const size_t results[REPAIR_RESULT_COUNT], bool is_number);
/* Fills in `ret` for each sample. `unused` is a set of kinds of witness, as bits, that are to join
 * nothing. */
void cover_find(const samples_t *samples, const attempts_t *attempts, unsigned unused,
                struct placement *ret);
