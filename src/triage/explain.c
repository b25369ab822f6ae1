#include "triage/explain.h"

#include "base/clock.h"
#include "base/hash.h"
#include "explain/dossier.h"
#include "explain/sources.h"
#include "reduce/probe.h"
#include "run/bounded.h"
#include "store/files.h"
#include "triage/encodings.h"
#include "triage/guards.h"
#include "triage/reductions.h"

enum { PROBE_SHARE = 3 }; /* the effort is divided by it */

struct explanation {
    struct engine *engine;
    uint64_t effort;   /* for one group */
    struct map groups; /* a lead's address to its group */
    contents_t passing;
    struct map passing_blocks;
    size_t passed;
    bool lacks_passing;   /* the run of some passing input was cut */
    struct map cut_leads; /* the addresses of those whose reduction was */
};

static void explanation_free(struct explanation *explanation)
{
    map_free(&explanation->groups);
    map_free(&explanation->cut_leads);
    map_free(&explanation->passing_blocks);
    vec_free(&explanation->passing);
}

static struct group *group_of(const struct explanation *explanation, const struct input *lead)
{
    return (struct group *)map_get(&explanation->groups, (uintptr_t)lead);
}

static void take_reduction(void *context, const struct job *job, const struct specimen *specimen)
{
    struct explanation *explanation = context;
    vec_assign(&group_of(explanation, job->input)->reduced, specimen->bytes.items,
               specimen->bytes.count);
    pthread_mutex_lock(&job->engine->lock);
    if (job->is_cut)
        map_add(&explanation->cut_leads, (uintptr_t)job->input);
    pthread_mutex_unlock(&job->engine->lock);
}

static struct error *run_passing(void *context, size_t index, struct runner *runner)
{
    struct explanation *explanation = context;
    struct engine *engine = explanation->engine;
    AUTO_VEC bytes_t bytes = {0};
    const struct run *run;
    if (work_is_late(engine))
        return NULL;
    TRY(files_read_passing(engine->store, explanation->passing.items[index].hash, &bytes));
    runner_set_input(runner, &bytes, explanation->passing.items[index].suffix);
    size_t cuts = bounded_cuts();
    TRY(bounded_run(
        runner,
        &(struct run_request){&bytes, RUN_TRACED, 0, BOUNDED_LONG_RUN, .always_graph = true},
        &run));
    pthread_mutex_lock(&engine->lock);
    explanation->lacks_passing |= bounded_cuts() > cuts;
    if (run->outcome == OUTCOME_PASSED) {
        probe_count_blocks(&explanation->passing_blocks, &run->graph);
        explanation->passed++;
    }
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

static struct error *profile_passing(struct explanation *explanation)
{
    struct engine *engine = explanation->engine;
    if (engine->crew.target->untraced_reason)
        return NULL;

    size_t count = MIN(explanation->passing.count, engine->plan.contrasted);
    return crew_run(&engine->crew, "contrast", count, run_passing, explanation);
}

static struct error *compute_dossier(struct job *job)
{
    struct explanation *explanation = job->context;
    const struct input *lead = job->input;
    struct dossier_request request = {job->bytes,
                                      &group_of(explanation, lead)->reduced,
                                      &lead->known->crash,
                                      lead->replay.rate,

                                      reductions_options(job, explanation->effort / PROBE_SHARE),
                                      {&explanation->passing_blocks, explanation->passed}};
    AUTO_JSON json_t *dossier = NULL;
    TRY(dossier_compile(job->runner, &request, &dossier));
    job_set_result(job, &dossier);
    job->is_cut = explanation->lacks_passing || map_find(&explanation->cut_leads, (uintptr_t)lead);
    job->is_rushed = job->engine->is_partial ||
                     (request.probing.deadline && clock_now() > request.probing.deadline);
    return NULL;
}

static struct error *apply_dossier(struct job *job)
{
    struct group *group = group_of(job->context, job->input);
    group->dossier = json_incref(*(json_t *const *)job->value);
    if (job->is_cut || job->is_rushed)
        json_object_set_new(group->dossier, "is_cut", json_true());
    return NULL;
}

/* Of the time that is left, the reductions get this share, and the passing inputs the next. */
static double deadline_after(double end, double share)
{
    return end ? clock_now() + (end - clock_now()) * share : 0;
}

static int compare_slowest_first(const void *a, const void *b)
{
    const struct input *x = *(struct input *const *)a, *y = *(struct input *const *)b;
    return COMPARE(y->replay.cost, x->replay.cost);
}

struct error *explain_groups(struct engine *engine, groups_t *groups)
{
    AUTO(explanation_free)
    struct explanation explanation = {engine, plan_share(&engine->plan, groups->count)};
    AUTO_VEC input_list_t leads = {0};
    AUTO_VEC input_list_t pending = {0};
    vec_each (group, groups) {
        if (group->lead->engine != engine)
            continue;
        *map_at(&explanation.groups, (uintptr_t)group->lead) = (uintptr_t)group;
        vec_push(&leads, group->lead);
        TRY(files_read(engine->store, group->lead->hash, &group->reduced));
    }
    vec_sort(&leads, compare_slowest_first); /* so that the workers finish together */
    double end = engine->deadline;
    struct reductions reductions = {take_reduction, &explanation, explanation.effort};
    struct work reduce = reductions_work(engine, &reductions);
    TRY(files_list_passing(engine->store, &explanation.passing));
    AUTO_FREE char *source_map = json_dumps(sources_map(), 0); /* a diagnosis quotes lines */
    uint64_t kind = hash_text(hash_text(reduce.kind, "dossier"), source_map ?: "");
    vec_each (passing, &explanation.passing)
        kind = hash_number(kind, passing->hash);
    struct work explain = {
        "explain", kind, true, compute_dossier, apply_dossier, &explanation, &DOSSIER_ENCODING};
    engine->deadline = deadline_after(end, 0.6);
    if (explanation.effort)
        TRY(work_run(engine, &reduce, &leads));
    engine->deadline = deadline_after(end, 0.2);
    TRY(work_select(engine, &explain, &leads, false, &pending));
    TRY(work_scout(engine, &pending));
    if (pending.count)
        TRY(profile_passing(&explanation));
    engine->deadline = end;
    TRY(work_run(engine, &explain, &leads));
    return guards_find(engine, groups);
}
