/* Which groups are most like one another, and how they differ. */
#pragma once

#include "triage/evidence.h"

/* The nearest groups, each with a sentence on what keeps it apart. */
json_t *related_describe(const struct grouping *grouping, const struct group *group);
/* How alike the largest groups are, as a matrix. */
json_t *related_similarities(const struct grouping *grouping);
