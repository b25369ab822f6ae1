/* Traces the origin of a sample of each stack's inputs. A stack is sampled further only while that
 * still turns up new causes. */
#include "base/hash.h"
#include "triage/sample.h"
#include "triage/work.h"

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

static struct suspect suspect_of(const struct triage *triage, const struct input *input)
{
    return root_cause_suspect(&input->known->crash, input->origin ?: &(struct origin){.depth = 1},
                              triage_program(triage));
}

/* The number of causes among a stratum's first `count` samples. */
static size_t count_causes(const struct triage *triage, const struct stratum *stratum, size_t count)
{
    AUTO(map_free) struct map causes = {0};
    for (size_t i = 0; i < count; i++) {
        struct suspect suspect =
            suspect_of(triage, &triage->inputs.items[stratum->candidates.items[i]]);
        map_add(&causes, root_cause_signature(&suspect));
    }
    return causes.count;
}

/* As many again, if the stack holds several causes and the later half of its samples added one.
 * Once it is known to hold several, a small stack is simply finished. */
static size_t next_round_size(const struct triage *triage, const struct stratum *stratum)
{
    size_t chosen = stratum->chosen,
           first = triage->options->effort ? FIRST_SAMPLES : QUICK_SAMPLES;
    if (!chosen)
        return first;
    size_t causes = count_causes(triage, stratum, chosen);
    bool is_changing =
        causes > count_causes(triage, stratum, chosen / 2) || (causes > 1 && chosen < 4 * first);
    return is_changing && chosen < MAX_SAMPLES ? chosen : 0;
}

static struct error *trace_origins(struct triage *triage, strata_t *strata)
{
    struct work work = {"origins", hash_text(0, "origin"), true, compute_origin, apply_origin};
    AUTO_VEC sizes_t round = {0};
    do {
        round.count = 0;
        vec_each (stratum, strata)
            if (triage->inputs.items[stratum->candidates.items[0]].replay.mode == RUN_TRACED)
                stratum_choose(triage, stratum, next_round_size(triage, stratum), &round);
        TRY(work_run(triage, &work, &round));
    } while (round.count && !work_is_late(triage));
    return NULL;
}

/* Moves the samples whose origin is known to the front, and leaves only them chosen; or if there
 * is none, just one. */
static void keep_informative(const struct triage *triage, struct stratum *stratum)
{
    size_t kept = 0, *candidates = stratum->candidates.items;
    for (size_t i = 0; i < stratum->chosen; i++) {
        const struct origin *origin = triage->inputs.items[candidates[i]].origin;
        if (origin && origin->flaw)
            candidates[kept++] = candidates[i];
    }
    stratum->chosen = MAX(kept, 1);
}

static void label_samples(struct triage *triage, strata_t *strata)
{
    AUTO_VEC VEC(struct suspect) suspects = {0};
    AUTO_VEC sizes_t samples = {0};
    vec_each (stratum, strata) {
        keep_informative(triage, stratum);
        vec_append(&samples, stratum->candidates.items, stratum->chosen);
    }
    vec_each (index, &samples)
        vec_push(&suspects, suspect_of(triage, &triage->inputs.items[*index]));
    AUTO_FREE size_t *labels = xcalloc(samples.count, sizeof *labels);
    AUTO_FREE unsigned *joins = xcalloc(samples.count, sizeof *joins);
    root_cause_group(suspects.items, suspects.count, ROOT_CAUSE_DEFAULTS, labels, joins);
    for (size_t i = 0; i < samples.count; i++) {
        triage->inputs.items[samples.items[i]].label = labels[i] + 1;
        triage->inputs.items[samples.items[i]].joins = joins[i];
    }
}

static void follow_samples(struct triage *triage, const strata_t *strata)
{
    AUTO(map_free) struct map by_crash = {0};
    struct input *inputs = triage->inputs.items;
    vec_each (stratum, strata)
        *map_at(&by_crash, inputs[stratum->candidates.items[0]].replay.crash) = (uintptr_t)stratum;
    vec_each (index, &triage->crashing) {
        struct input *input = &inputs[*index];
        const struct stratum *stratum =
            (const struct stratum *)map_get(&by_crash, input->replay.crash);
        double best = -1;
        for (size_t i = 0, count = input->label ? 0 : stratum->chosen; i < count; i++) {
            const struct input *sample = &inputs[stratum->candidates.items[i]];
            double likeness = sample_likeness(input, sample);
            input->label = likeness > best ? sample->label : input->label;
            best = MAX(best, likeness);
        }
    }
}

struct error *label_by_root_cause(struct triage *triage)
{
    AUTO(strata_free) strata_t strata = {0};
    strata_build(triage, &triage->crashing, false, &strata);
    TRY(trace_origins(triage, &strata));
    label_samples(triage, &strata);
    follow_samples(triage, &strata);
    return NULL;
}
