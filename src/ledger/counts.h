/* The parts of the bugs' documents that follow from who is in each group. Both a triage and the
 * user's decisions change that. */
#pragma once

#include "store/results.h"

/* Sets the counts, sites and first sighting of each document in `bugs` from the stored verdicts,
 * and stores those that have inputs as the current bugs, the largest first. */
struct error *counts_store_bugs(struct store *store, json_t *bugs);
