#include "reduce/remedies.h"

#include "experiment/repair.h"

enum { MOST_GUARDS = 32, MOST_HITS = 10000 };

/* Without passing runs no limit can be learnt, and a value off the main line may be what it is by
 * chance. A place in a hot loop is too slow to watch. */
static bool is_telling(const struct guard *guard)
{
    return !guard->is_learnt && !guard->is_late && guard->subject.is_main &&
           (!guard->other.size || guard->other.is_main) &&
           MAX(guard->subject.count, guard->other.count) <= MOST_HITS;
}

/* Appends those that stop the input. */
static struct error *select_holding(const guards_t *guards, struct runner *runner,
                                    const bytes_t *input, guards_t *ret)
{
    AUTO_VEC guard_list_t list = {0};
    AUTO_VEC probe_results_t seen = {0};
    const struct run *run;
    vec_each (guard, guards)
        if (is_telling(guard) && list.count < MOST_GUARDS)
            vec_push(&list, guard);
    if (list.count)
        TRY(guards_watch(runner, &list, &(struct run_request){input}, &seen, &run));
    for (size_t i = 0; i < seen.count; i++)
        if (guard_holds(list.items[i], &seen.items[i]))
            vec_append(ret, list.items[i], 1);
    return NULL;
}

static uint64_t next_crash_of(const struct run *run, struct runner *runner)
{
    return run->outcome == OUTCOME_PASSED
               ? 0
               : crash_stack_hash(&run->crash, runner_target(runner)->program, 1) | 1;
}

static bool has_patch(const struct remedies *remedies, const struct patch *patch)
{
    vec_each (cure, &remedies->cures)
        if (cure->candidate->patch.point.place == patch->point.place &&
            cure->candidate->patch.action == patch->action)
            return true;
    return false;
}

struct error *remedies_find(const struct same_crash *same, struct runner *runner,
                            const bytes_t *original, struct remedies *ret)
{
    *ret = (struct remedies){0};
    const struct cause *cause = &same->cause;
    if (!same->edges.count || crash_outcome(&same->crash) != OUTCOME_CRASH)
        return NULL;
    AUTO_VEC guards_t proposed = {0};
    guards_propose(cause, &same->crash, runner_target(runner)->program, &proposed);
    TRY(select_holding(&proposed, runner, original, &ret->guards));
    each_candidate (candidate, cause) {
        if (!candidate->patch.point.place || has_patch(ret, &candidate->patch))
            continue;
        enum repair_result result;
        const struct run *run;
        TRY(repair_try(runner, original, &same->crash, cause, &candidate->patch, &result, &run));
        if (run->outcome == OUTCOME_PASSED ||
            (run->outcome == OUTCOME_CRASH && (result == REPAIR_CURED || result == REPAIR_MOVED)))
            vec_push(&ret->cures, {candidate, next_crash_of(run, runner)});
    }
    return NULL;
}

void remedies_free(struct remedies *remedies)
{
    vec_free(&remedies->guards);
    vec_free(&remedies->cures);
}

static const struct patch *find_patch(const struct cause *cause, uint64_t key)
{
    each_candidate (candidate, cause)
        if (candidate->key == key && candidate->patch.point.place)
            return &candidate->patch;
    return NULL;
}

/* Whether each of the original's cures is a candidate of `cause`, and cures the input. */
static struct error *is_cured(const struct remedies *remedies, const struct same_crash *same,
                              struct runner *runner, const bytes_t *input,
                              const struct cause *cause, bool *ret)
{
    *ret = false;
    vec_each (cure, &remedies->cures) {
        const struct patch *patch = find_patch(cause, cure->candidate->key);
        enum repair_result result;
        const struct run *run;
        if (!patch)
            return NULL;
        TRY(repair_try(runner, input, &same->crash, cause, patch, &result, &run));
        if (run->outcome != OUTCOME_PASSED && next_crash_of(run, runner) != cure->next_crash)
            return NULL;
    }
    *ret = true;
    return NULL;
}

struct error *remedies_test(const struct remedies *remedies, const struct same_crash *same,
                            struct runner *runner, const bytes_t *input, struct drift_test *test)
{
    AUTO_VEC guards_t holding = {0};
    /* With no passing runs to weed them out, some of the guards held only by chance. */
    TRY(select_holding(&remedies->guards, runner, input, &holding));
    test->drift = 2 * holding.count < remedies->guards.count ? DRIFT_GUARD : DRIFT_NONE;
    bool cured = !remedies->cures.count;
    if (!test->drift && !cured)
        TRY(is_cured(remedies, same, runner, input, &same->cause, &cured));
    test->traces_cause = !test->drift && (test->traces_cause || !cured);
    if (!test->traces_cause)
        return NULL;
    struct cause cause;
    TRY(cause_find(runner, input, &same->crash, &cause));
    if (cause_signature(&cause) != cause_signature(&same->cause)) {
        test->drift = DRIFT_CAUSE;
        return NULL;
    }
    /* A repair names a bad value or a block's address, and this input may have others. */
    if (!cured)
        TRY(is_cured(remedies, same, runner, input, &cause, &cured));
    test->drift = cured ? DRIFT_NONE : DRIFT_REPAIR;
    return NULL;
}
