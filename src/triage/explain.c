#include "triage/explain.h"

#include "base/clock.h"
#include "base/hash.h"
#include "explain/explanation.h"
#include "explain/sources.h"
#include "reduce/crop.h"
#include "store/files.h"
#include "triage/encodings.h"
#include "triage/guards.h"
#include "triage/reductions.h"

enum { PROBE_SHARE = 3 }; /* the effort is divided by it */

struct explainer {
    struct engine *engine;
    uint64_t effort;      /* for one group */
    struct map groups;    /* a lead's address to its group */
    struct map cut_leads; /* the addresses of those whose reduction was cut short */
};

static void explainer_free(struct explainer *explainer)
{
    map_free(&explainer->groups);
    map_free(&explainer->cut_leads);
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

static struct error *compute_explanation(struct job *job)
{
    struct explainer *explainer = job->context;
    const struct input *lead = job->input;
    struct explanation_request request = {
        job->bytes, group_reduced(group_of(explainer, lead), job->bytes), &lead->known->crash,
        lead->replay.rate, reductions_options(job, explainer->effort / PROBE_SHARE)};
    AUTO_JSON json_t *explanation = NULL;
    TRY(explanation_compile(job->runner, &request, &explanation));
    job_set_result(job, &explanation);
    job->is_cut = map_find(&explainer->cut_leads, (uintptr_t)lead);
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

/* The reductions get part of the time that is left. */
static struct error *reduce_leads(struct engine *engine, const struct work *work,
                                  const input_list_t *leads)
{
    static const double TIME_SHARE = 0.65, STARTING_SHARE = 0.85;
    double now = clock_now(), last_start = engine->deadline, end = engine->workers.target->deadline;
    if (end > now)
        work_set_deadline(engine, now + (end - now) * TIME_SHARE, STARTING_SHARE);
    struct error *error = work_run(engine, work, leads);
    engine->deadline = last_start;
    engine->workers.target->deadline = end;
    return error;
}

struct error *explain_groups(struct engine *engine, groups_t *groups)
{
    AUTO(explainer_free)
    struct explainer explainer = {engine, plan_share(&engine->plan, groups->count)};
    AUTO_VEC input_list_t leads = {0};
    vec_each (group, groups) {
        if (group->lead->engine != engine)
            continue;
        *map_at(&explainer.groups, (uintptr_t)group->lead) = (uintptr_t)group;
        vec_push(&leads, group->lead);
        if (!crop_is_needed(group->lead->size))
            TRY(files_read(engine->store, group->lead->hash, &group->reduced));
    }
    struct reductions reductions = {take_reduction, &explainer, explainer.effort, .crops = true};
    struct work reduce = reductions_work(engine, &reductions);
    AUTO_FREE char *source_map = json_dumps(sources_map(), 0); /* a diagnosis quotes lines */
    uint64_t kind = hash_text(hash_text(reduce.kind, "explanation"), source_map ?: "");
    struct work explain = {"explain",
                           kind,
                           true,
                           compute_explanation,
                           apply_explanation,
                           &explainer,
                           &EXPLANATION_ENCODING};
    if (explainer.effort)
        TRY(reduce_leads(engine, &reduce, &leads));
    TRY(work_run(engine, &explain, &leads));
    return guards_find(engine, groups);
}
