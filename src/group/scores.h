/* How well a grouping matches the true bugs. */
#pragma once

#include <stddef.h>

/* Shares run from 0 to 1. */
struct scores {
    size_t inputs, bugs, groups;
    size_t hidden; /* bugs that are the majority of no group; a tie goes to the later name */
    double purity; /* inputs that are of their group's most common bug */
    double inverse_purity; /* inputs that are in their bug's most common group */
    double f;              /* each bug's best F1 with any one group, weighed by its inputs */
    double bug_f;          /* the same, with every bug weighing alike */
    /* Over pairs of inputs: those of one bug among those of one group, the reverse, and the
     * harmonic mean of both. A share of no pairs is 1. */
    double pair_precision, pair_recall, pair_f;
};

/* Input i has the bug named bugs[i] and is in group groups[i], which may be any number.
 * Without inputs, every score is 0. */
struct scores scores_compute(char *const *bugs, const size_t *groups, size_t count);
