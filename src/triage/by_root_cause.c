/* Traces the origin of a sample of each stack's inputs. A stack is sampled further only while that
 * still turns up new causes. */
#include "base/hash.h"
#include "group/root_cause.h"
#include "triage/label.h"
#include "triage/sample.h"

enum { FIRST_SAMPLES = 16, QUICK_SAMPLES = 2, MAX_SAMPLES = 256 }; /* for one stack */

static struct error *compute_origin(struct job *job)
{
    struct origin origin;
    TRY(origin_trace(job->runner, job->bytes, &job->input->known->crash, &origin));
    /* A flaky input gets a few chances. */
    for (int tries = 8; !origin.flaw && job->input->replay.rate < 1 && tries; tries--)
        TRY(origin_trace(job->runner, job->bytes, &job->input->known->crash, &origin));
    vec_assign(&job->result, &origin, sizeof origin);
    return NULL;
}

static struct error *apply_origin(struct job *job)
{
    job->input->origin = xcalloc(1, sizeof *job->input->origin);
    return work_read_result(job, job->input->origin, sizeof *job->input->origin);
}

static struct suspect suspect_of(const struct engine *engine, const struct input *input)
{
    return root_cause_suspect(&input->known->crash, input->origin ?: &(struct origin){.depth = 1},
                              engine_program(engine));
}

/* The number of causes among a stratum's first `count` samples. */
static size_t count_causes(const struct engine *engine, const struct stratum *stratum, size_t count)
{
    AUTO(map_free) struct map causes = {0};
    for (size_t i = 0; i < count; i++) {
        struct suspect suspect = suspect_of(engine, stratum->candidates.items[i]);
        map_add(&causes, root_cause_signature(&suspect));
    }
    return causes.count;
}

/* As many again, if the stack holds several causes and the later half of its samples added one.
 * Once it is known to hold several, a small stack is simply finished. */
static size_t next_round_size(const struct engine *engine, const struct stratum *stratum)
{
    size_t chosen = stratum->chosen, first = engine->effort ? FIRST_SAMPLES : QUICK_SAMPLES;
    if (!chosen)
        return first;
    size_t causes = count_causes(engine, stratum, chosen);
    bool is_changing =
        causes > count_causes(engine, stratum, chosen / 2) || (causes > 1 && chosen < 4 * first);
    return is_changing && chosen < MAX_SAMPLES ? chosen : 0;
}

static struct error *trace_origins(struct engine *engine, strata_t *strata)
{
    struct work work = {"origins", hash_text(0, "origin"), true, compute_origin, apply_origin};
    AUTO_VEC input_list_t round = {0};
    do {
        round.count = 0;
        vec_each (stratum, strata)
            if (stratum->candidates.items[0]->replay.mode == RUN_TRACED)
                stratum_choose(stratum, next_round_size(engine, stratum), &round);
        TRY(work_run(engine, &work, &round));
    } while (round.count && !work_is_late(engine));
    return NULL;
}

/* Moves the samples whose origin is known to the front, and leaves only them chosen; or if there
 * is none, just one. */
static void keep_informative(struct stratum *stratum)
{
    size_t kept = 0;
    struct input **candidates = stratum->candidates.items;
    for (size_t i = 0; i < stratum->chosen; i++) {
        const struct origin *origin = candidates[i]->origin;
        if (origin && origin->flaw)
            candidates[kept++] = candidates[i];
    }
    stratum->chosen = MAX(kept, 1);
}

static void label_samples(struct engine *engine, strata_t *strata)
{
    AUTO_VEC VEC(struct suspect) suspects = {0};
    AUTO_VEC input_list_t samples = {0};
    vec_each (stratum, strata) {
        keep_informative(stratum);
        vec_append(&samples, stratum->candidates.items, stratum->chosen);
    }
    vec_each (sample, &samples)
        vec_push(&suspects, suspect_of(engine, *sample));
    AUTO_FREE size_t *labels = xcalloc(samples.count, sizeof *labels);
    AUTO_FREE unsigned *joins = xcalloc(samples.count, sizeof *joins);
    root_cause_group(suspects.items, suspects.count, ROOT_CAUSE_DEFAULTS, labels, joins);
    for (size_t i = 0; i < samples.count; i++) {
        samples.items[i]->label = labels[i] + 1;
        samples.items[i]->joins = joins[i];
    }
}

static void follow_samples(const input_list_t *crashing, const strata_t *strata)
{
    AUTO(map_free) struct map by_crash = {0};

    vec_each (stratum, strata)
        *map_at(&by_crash, stratum->candidates.items[0]->replay.crash) = (uintptr_t)stratum;
    vec_each (item, crashing) {
        struct input *input = *item;
        const struct stratum *stratum =
            (const struct stratum *)map_get(&by_crash, input->replay.crash);
        double best = -1;
        for (size_t i = 0, count = input->label ? 0 : stratum->chosen; i < count; i++) {
            const struct input *sample = stratum->candidates.items[i];
            double likeness = sample_likeness(input, sample);
            input->label = likeness > best ? sample->label : input->label;
            best = MAX(best, likeness);
        }
    }
}

struct error *label_by_root_cause(struct engine *engine, const input_list_t *crashing)
{
    AUTO(strata_free) strata_t strata = {0};
    strata_build(crashing, false, &strata);
    TRY(trace_origins(engine, &strata));
    label_samples(engine, &strata);
    follow_samples(crashing, &strata);
    return NULL;
}
