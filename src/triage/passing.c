#include "triage/passing.h"

#include "base/hash.h"
#include "run/judge.h"

/* What a passing input did. */
enum showing {
    SHOWING_UNFIT, /* it was not run, or is an input already */
    SHOWING_PASSED,
    SHOWING_FAILED,
};

struct vetting {
    struct engine *engine;
    contents_t candidates;
    u32s_t showings; /* by candidate: the worst so far */
    u32s_t pending;  /* the candidates to run on this build */
};

static void vetting_free(struct vetting *vetting)
{
    vec_free(&vetting->candidates);
    vec_free(&vetting->showings);
    vec_free(&vetting->pending);
}

static uint64_t key_of(const struct content *candidate)
{
    return hash_text(hash_number(hash_text(0, "passes"), candidate->hash), candidate->suffix);
}

/* One quick run is enough: the replay looks closely at any that fails. */
static struct error *run_once(struct runner *runner, const bytes_t *bytes, enum outcome *ret)
{
    const struct target *target = runner_target(runner);
    const struct run *run;
    struct run_request plain = {bytes, RUN_PLAIN},
                       traced = {bytes, RUN_TRACED, judge_first_timeout(target)};
    TRY(runner_run(runner, target->untraced_reason ? &plain : &traced, &run));
    if (run->outcome == OUTCOME_TIMEOUT && !target->untraced_reason)
        TRY(runner_run(runner, &plain, &run));
    *ret = run->outcome;
    return NULL;
}

static struct error *vet_one(void *context, size_t index, struct runner *runner)
{
    struct vetting *vetting = context;
    struct engine *engine = vetting->engine;
    const struct content *candidate = &vetting->candidates.items[vetting->pending.items[index]];
    uint32_t *showing = &vetting->showings.items[vetting->pending.items[index]];
    AUTO_VEC bytes_t bytes = {0};
    enum outcome outcome;
    *showing = SHOWING_UNFIT;
    if (work_is_late(engine))
        return NULL;
    TRY(files_read_passing(engine->store, candidate->hash, &bytes));
    runner_set_input(runner, &bytes, candidate->suffix);
    TRY(run_once(runner, &bytes, &outcome));
    *showing = outcome == OUTCOME_PASSED ? SHOWING_PASSED : SHOWING_FAILED;
    return outcome == OUTCOME_PASSED
               ? work_remember(engine, key_of(candidate), &NUMBER_ENCODING, &(uint64_t){true})
               : NULL;
}

/* A candidate that is an input too has been judged in full. */
static struct error *vet_on(struct vetting *vetting, struct build *build)
{
    vetting->engine = &build->engine;
    vetting->pending.count = 0;
    for (size_t i = 0; i < vetting->candidates.count; i++) {
        const struct content *candidate = &vetting->candidates.items[i];
        const struct input *input = inputs_find(&build->inputs, candidate->hash);
        if (input && input->replay.outcome != OUTCOME_PASSED)
            vetting->showings.items[i] = SHOWING_UNFIT;
        if (input || vetting->showings.items[i] != SHOWING_PASSED)
            continue;
        AUTO_FREE void *stored = NULL;
        TRY(work_recall(&build->engine, key_of(candidate), &NUMBER_ENCODING, &stored));
        if (!stored)
            vec_push(&vetting->pending, i);
    }
    if (!vetting->pending.count)
        return NULL;
    return workers_run(&build->engine.workers, "corpus", vetting->pending.count, vet_one, vetting);
}

struct error *passing_vet(const struct builds *builds, bool *has_failures)
{
    struct store *store = builds->all.items[0]->engine.store;
    AUTO(vetting_free) struct vetting vetting = {0};
    size_t wanted = 0;
    vec_each (build, &builds->all)
        wanted = MAX(wanted, MAX((*build)->engine.plan.probed, (*build)->engine.plan.guarded));
    TRY(files_list_candidates(store, &vetting.candidates));
    vetting.candidates.count = MIN(vetting.candidates.count, wanted);
    while (vetting.showings.count < vetting.candidates.count)
        vec_push(&vetting.showings, SHOWING_PASSED);
    vec_each (build, &builds->all)
        TRY(vet_on(&vetting, *build));
    *has_failures = false;
    vec_each (showing, &vetting.showings) {
        uint64_t hash = vetting.candidates.items[showing - vetting.showings.items].hash;
        if (*showing != SHOWING_UNFIT)
            TRY((*showing == SHOWING_PASSED ? files_admit_passing : files_demote_passing)(store,
                                                                                          hash));
        *has_failures |= *showing == SHOWING_FAILED;
    }
    return store_commit(store);
}
