#include "experiment/guard.h"

#include "binary/effect.h"

static const double TIMEOUT = 1; /* a slow run is not worth waiting for */

static bool can_guard(const struct link *link)
{
    return link->point.reg != NO_REGISTER && link->kind != LINK_SET && link->side <= SIDE_SIZE &&
           (link->side != SIDE_POINTER || !link->value);
}

struct error *guard_observe(struct runner *runner, const struct cause *cause, const bytes_t *input,
                            guard_runs_t *crashing, guard_runs_t *passing)
{
    struct patch probes[CAUSE_LINKS] = {0};
    struct guard_run observed = {0};
    bool has_probes = false;
    for (size_t i = 0; i < cause->link_count; i++)
        if (can_guard(&cause->links[i])) {
            probes[i].point = cause->links[i].point;
            has_probes = true;
        }
    if (!has_probes)
        return NULL;
    const struct run *run;
    TRY(runner_run(runner,
                   &(struct run_request){input, RUN_PATCHED, TIMEOUT, .patches = probes,
                                         .results = observed.seen,
                                         .patch_count = cause->link_count},
                   &run));
    guard_runs_t *runs = run->outcome == OUTCOME_PASSED  ? passing
                         : run->outcome == OUTCOME_CRASH ? crashing
                                                         : NULL;
    if (runs)
        vec_push(runs, observed);
    return NULL;
}

static bool stops(const struct guard *guard, const struct guard_run *run)
{
    const struct patch_result *seen = &run->seen[guard->link];
    return seen->hits && (guard->test == GUARD_ZERO    ? seen->zeros > 0
                          : guard->test == GUARD_ABOVE ? seen->high > guard->limit
                                                       : seen->low < guard->limit);
}

static bool is_exact(const struct guard *guard, const guard_runs_t *crashing,
                     const guard_runs_t *passing)
{
    vec_each (run, crashing)
        if (!stops(guard, run))
            return false;
    vec_each (run, passing)
        if (stops(guard, run))
            return false;
    return true;
}

static struct guard try_link(const struct link *link, uint32_t index, const guard_runs_t *crashing,
                             const guard_runs_t *passing)
{
    struct guard guard = {GUARD_NONE, index, 0, crashing->count, passing->count};
    int64_t low = INT64_MAX, high = INT64_MIN;
    vec_each (run, passing)
        if (run->seen[index].hits) {
            guard.reached++;
            low = MIN(low, run->seen[index].low);
            high = MAX(high, run->seen[index].high);
        }
    /* A limit can be learnt only from passing runs. A byte's sign is mostly chance. */
    const bool may_try[] = {[GUARD_ZERO] = !link->value,
                            [GUARD_NEGATIVE] = link->side != SIDE_POINTER && link->point.size >= 4,
                            [GUARD_ABOVE] = link->side != SIDE_POINTER && guard.reached,
                            [GUARD_BELOW] = link->side != SIDE_POINTER && guard.reached &&
                                            link->point.size >= 4};
    for (guard.test = GUARD_ZERO; guard.test <= GUARD_BELOW; guard.test++) {
        guard.limit = guard.test == GUARD_ABOVE ? high : guard.test == GUARD_BELOW ? low : 0;
        if (may_try[guard.test] && is_exact(&guard, crashing, passing))
            return guard;
    }
    return (struct guard){GUARD_NONE};
}

struct guard guard_choose(const struct cause *cause, const guard_runs_t *crashing,
                          const guard_runs_t *passing)
{
    struct guard best = {GUARD_NONE};
    int best_rank = -1;
    for (uint32_t i = 0; crashing->count && passing->count && i < cause->link_count; i++) {
        const struct link *link = &cause->links[i];
        struct guard guard =
            can_guard(link) ? try_link(link, i, crashing, passing) : (struct guard){GUARD_NONE};
        /* Each side runs backwards in time, and the first side is the one at fault. */
        int rank = 4 * (guard.reached > 0) + 2 * (link->kind != LINK_COMPUTED) +
                   (link->side == cause->links[0].side);
        if (guard.test && rank >= best_rank) {
            best = guard;
            best_rank = rank;
        }
    }
    return best;
}
