/* Ranks the source lines of a crashing run by how likely they are to lack the check. */
#pragma once

#include "violation/cause.h"

#include <jansson.h>

/* How many passing runs there were, and how many of them ran each block. */
struct contrast {
    const struct map *counts;
    size_t total;
};

struct suspect_evidence {
    const struct crash *crash;
    const struct cause *cause;
    const u32s_t *blocks;         /* those of the crashing run, the last to run first */
    struct contrast near, corpus; /* the reproducer's passing mutants; the user's passing inputs */
};

/* An array with the first few lines, none next to another. A score is the share of all the
 * evidence that points at the line or next to it. The caller releases the array. */
json_t *suspects_rank(const struct suspect_evidence *evidence, struct program *program);
