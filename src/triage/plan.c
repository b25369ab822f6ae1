/* The yardstick is one replay of every input, which is what a stack tool pays. */
#include "triage/plan.h"

/* Costs are counted in short runs. Time counts only where it is far beyond any noise, so that the
 * plan for a quick target is the same on every machine. */
static const double SHORT_RUN = 0.0025, SLOW_RUN = 0.1;

enum {
    DEAR = 32,     /* a fork of a large program, or a slow run */
    LONG_RUN = 25, /* binary digits in the number of blocks of a run that is slow anywhere */
    INPUTS_PER_EFFORT = 60,
    FEWEST_EFFORTS = 6,
    DEAR_RUNS_PER_INPUT = 2,
    FEWEST_USEFUL = 8, /* runs, in a reduction, which takes about as many to check its result */
    MOST_SHARERS = 4,  /* of one effort, where runs are cheap */
};

static uint64_t cost_of(double seconds)
{
    uint64_t cost = DEAR;
    while ((double)cost * SHORT_RUN < seconds)
        cost *= 2;
    return seconds < SLOW_RUN ? 1 : cost;
}

struct plan plan_make(uint64_t effort, const input_list_t *inputs, bool is_large)
{
    size_t crashing = 0;
    double quickest = 0;
    uint32_t shortest = UINT32_MAX;
    vec_each (input, inputs) {
        crashing += (*input)->known != NULL;
        if ((*input)->replay.outcome > OUTCOME_FLAKY)
            continue;
        quickest = MIN((*input)->replay.seconds, quickest ?: (*input)->replay.seconds);
        shortest = MIN((*input)->replay.cost, shortest);
    }
    bool is_heavy = is_large || (shortest != UINT32_MAX && shortest >= LONG_RUN);
    uint64_t cost = MAX(cost_of(quickest), is_heavy ? DEAR : 1);
    struct plan quick = {1, 1, 2, 1, 32, 32}, full = {2, 8, 8, 4, SIZE_MAX, SIZE_MAX, effort};
    if (!effort)
        return quick;
    full.spare_runs = effort * MAX(crashing / INPUTS_PER_EFFORT, FEWEST_EFFORTS);
    full.tries_all = true;
    if (cost < DEAR)
        return full;
    uint64_t spare = MAX(full.spare_runs / cost, DEAR_RUNS_PER_INPUT * crashing);
    size_t passing = MAX(crashing, 8);
    return (struct plan){1,
                         1,
                         full.samples,
                         is_heavy ? 2 : full.repairs,
                         is_heavy ? passing : full.probed,
                         passing,
                         effort,
                         spare,
                         true};
}

uint64_t plan_share(const struct plan *plan, size_t groups)
{
    /* In halves, since a stored reduction holds only for the effort that it had. */
    uint64_t share = plan->effort, least = plan->is_dear ? 1 : plan->effort / MOST_SHARERS + 1;
    while (share * groups > plan->spare_runs && share > least)
        share /= 2;
    return plan->is_dear && share < MIN(plan->effort, FEWEST_USEFUL) ? 0 : share;
}
