/* How many runs each stage may spend, by the effort that the user asked for and what a run costs.
 * What decides the groups (samples, repairs and probes) goes by blocks alone, and never by time. */
#pragma once

#include "triage/input.h"

struct plan {
    unsigned doubted, retries; /* crashes run again at each site, and how often */
    unsigned samples;          /* whose cause is followed at first, in each stack */
    unsigned repairs;          /* tries of one repair, in one guess */
    size_t probed;             /* passing inputs, at most: for the norms */
    size_t guarded;            /* the same for the guards */
    uint64_t effort;           /* to reduce one group's reproducer */
    uint64_t spare_runs;       /* for all reproducers together */
    bool is_dear;              /* runs cost so much that the plan is cut down */
    bool tries_all;            /* a cure is tried on the inputs that were not sampled too */
};

/* `inputs` are those that have been replayed so far. */
struct plan plan_make(uint64_t effort, const input_list_t *inputs, bool is_large);
/* The effort for each of so many groups; 0 if too little is left to be of use. */
uint64_t plan_share(const struct plan *plan, size_t groups);
