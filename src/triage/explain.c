#include "triage/explain.h"

#include "base/clock.h"
#include "base/hash.h"
#include "explain/explanation.h"
#include "explain/sources.h"
#include "reduce/probe.h"
#include "run/bounded.h"
#include "store/files.h"
#include "triage/encodings.h"
#include "triage/guards.h"
#include "triage/reductions.h"

enum { PROBE_SHARE = 3 }; /* the effort is divided by it */

struct explainer {
    struct engine *engine;
    uint64_t effort;   /* for one group */
    struct map groups; /* a lead's address to its group */
    contents_t passing;
    struct map passing_blocks;
    size_t passed;
    bool lacks_passing;   /* the run of some passing input was cut */
    struct map cut_leads; /* the addresses of those whose reduction was */
};

static void explainer_free(struct explainer *explainer)
{
    map_free(&explainer->groups);
    map_free(&explainer->cut_leads);
    map_free(&explainer->passing_blocks);
    vec_free(&explainer->passing);
}

static struct group *group_of(const struct explainer *explainer, const struct input *lead)
{
    return (struct group *)map_get(&explainer->groups, (uintptr_t)lead);
}

static void take_reduction(void *context, const struct job *job, const struct specimen *specimen)
{
    struct explainer *explainer = context;
    vec_assign(&group_of(explainer, job->input)->reduced, specimen->bytes.items,
               specimen->bytes.count);
    pthread_mutex_lock(&job->engine->lock);
    if (job->is_cut)
        map_add(&explainer->cut_leads, (uintptr_t)job->input);
    pthread_mutex_unlock(&job->engine->lock);
}

static struct error *run_passing(void *context, size_t index, struct runner *runner)
{
    struct explainer *explainer = context;
    struct engine *engine = explainer->engine;
    AUTO_VEC bytes_t bytes = {0};
    const struct run *run;
    if (work_is_late(engine))
        return NULL;
    TRY(files_read_passing(engine->store, explainer->passing.items[index].hash, &bytes));
    runner_set_input(runner, &bytes, explainer->passing.items[index].suffix);
    size_t cuts = bounded_cuts();
    TRY(bounded_run(
        runner,
        &(struct run_request){&bytes, RUN_TRACED, 0, BOUNDED_LONG_RUN, .always_graph = true},
        &run));
    pthread_mutex_lock(&engine->lock);
    explainer->lacks_passing |= bounded_cuts() > cuts;
    if (run->outcome == OUTCOME_PASSED) {
        probe_count_blocks(&explainer->passing_blocks, &run->graph);
        explainer->passed++;
    }
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

static struct error *profile_passing(struct explainer *explainer)
{
    struct engine *engine = explainer->engine;
    if (engine->workers.target->untraced_reason)
        return NULL;

    size_t count = MIN(explainer->passing.count, engine->plan.contrasted);
    return workers_run(&engine->workers, "contrast", count, run_passing, explainer);
}

static struct error *compute_explanation(struct job *job)
{
    struct explainer *explainer = job->context;
    const struct input *lead = job->input;
    struct explanation_request request = {job->bytes,
                                          &group_of(explainer, lead)->reduced,
                                          &lead->known->crash,
                                          lead->replay.rate,

                                          reductions_options(job, explainer->effort / PROBE_SHARE),
                                          {&explainer->passing_blocks, explainer->passed}};
    AUTO_JSON json_t *explanation = NULL;
    TRY(explanation_compile(job->runner, &request, &explanation));
    job_set_result(job, &explanation);
    job->is_cut = explainer->lacks_passing || map_find(&explainer->cut_leads, (uintptr_t)lead);
    job->is_rushed = job->engine->is_partial ||
                     (request.probing.deadline && clock_now() > request.probing.deadline);
    return NULL;
}

static struct error *apply_explanation(struct job *job)
{
    struct group *group = group_of(job->context, job->input);
    group->explanation = json_incref(*(json_t *const *)job->value);
    if (job->is_cut || job->is_rushed)
        json_object_set_new(group->explanation, "is_cut", json_true());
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
    AUTO(explainer_free)
    struct explainer explainer = {engine, plan_share(&engine->plan, groups->count)};
    AUTO_VEC input_list_t leads = {0};
    AUTO_VEC input_list_t pending = {0};
    vec_each (group, groups) {
        if (group->lead->engine != engine)
            continue;
        *map_at(&explainer.groups, (uintptr_t)group->lead) = (uintptr_t)group;
        vec_push(&leads, group->lead);
        TRY(files_read(engine->store, group->lead->hash, &group->reduced));
    }
    vec_sort(&leads, compare_slowest_first); /* so that the workers finish together */
    double end = engine->deadline;
    struct reductions reductions = {take_reduction, &explainer, explainer.effort};
    struct work reduce = reductions_work(engine, &reductions);
    TRY(files_list_passing(engine->store, &explainer.passing));
    AUTO_FREE char *source_map = json_dumps(sources_map(), 0); /* a diagnosis quotes lines */
    uint64_t kind = hash_text(hash_text(reduce.kind, "explanation"), source_map ?: "");
    vec_each (passing, &explainer.passing)
        kind = hash_number(kind, passing->hash);
    struct work explain = {"explain",
                           kind,
                           true,
                           compute_explanation,
                           apply_explanation,
                           &explainer,
                           &EXPLANATION_ENCODING};
    engine->deadline = deadline_after(end, 0.6);
    if (explainer.effort)
        TRY(work_run(engine, &reduce, &leads));
    engine->deadline = deadline_after(end, 0.2);
    TRY(work_select(engine, &explain, &leads, false, &pending));
    TRY(work_scout(engine, &pending));
    if (pending.count)
        TRY(profile_passing(&explainer));
    engine->deadline = end;
    TRY(work_run(engine, &explain, &leads));
    return guards_find(engine, groups);
}
