/* Finds the cause in a sample of each stack's inputs, probes passing runs, and tries the repairs
 * that could join them. A stack is sampled further only while that still turns up new causes. */
#include "base/hash.h"
#include "group/root_cause.h"
#include "triage/experiments.h"
#include "triage/label.h"
#include "triage/sample.h"
#include "violation/encoding.h"

enum { MOST_GROWTH = 32 };                      /* of one stack's sample */
enum { LONG_RUN = 17, DOUBLINGS_TO_HALVE = 2 }; /* binary digits in a run's number of blocks */

static struct error *compute_cause(struct job *job)
{
    struct cause cause;
    TRY(cause_find(job->runner, job->bytes, &job->input->known->crash, &cause));
    /* A flaky input gets a few chances. */
    for (int tries = 8; !cause.flaw && !cause.is_cut && job->input->replay.rate < 1 && tries;
         tries--)
        TRY(cause_find(job->runner, job->bytes, &job->input->known->crash, &cause));
    job_set_result(job, &cause);
    return NULL;
}

static struct error *apply_cause(struct job *job)
{
    job->input->cause = xmemdup(job->value, sizeof *job->input->cause);
    job->input->cause->is_cut = job->is_cut;
    return NULL;
}

/* The number of causes among a stratum's first `count` samples. */
static size_t count_causes(const struct stratum *stratum, size_t count)
{
    AUTO(map_free) struct map causes = {0};
    for (size_t i = 0; i < count; i++)
        map_add(&causes, cause_signature(input_cause(stratum->candidates.items[i])));
    return causes.count;
}

/* As many again, if the stack holds several causes and the later half of its samples added one.
 * Once it is known to hold several, a small stack is simply finished. */
static size_t next_round_size(const struct engine *engine, const struct stratum *stratum)
{
    size_t chosen = stratum->chosen, first = engine->plan.samples;
    if (stratum->candidates.items[0]->replay.outcome == OUTCOME_TIMEOUT)
        return !chosen; /* its stack names its loop */
    uint32_t excess = MAX(stratum->candidates.items[0]->replay.cost, LONG_RUN) - LONG_RUN;
    first = MAX(first >> (excess + 1) / DOUBLINGS_TO_HALVE, 1);
    if (!chosen)
        return first;
    size_t causes = count_causes(stratum, chosen);
    bool is_changing =
        causes > count_causes(stratum, chosen / 2) || (causes > 1 && chosen < 4 * first);
    return is_changing && chosen < MOST_GROWTH * first ? chosen : 0;
}

/* A run that is far longer than its stack's shortest is seldom worth following. */
static void drop_costly(struct stratum *stratum)
{
    input_list_t *candidates = &stratum->candidates;
    uint32_t most = MAX(candidates->items[0]->replay.cost, LONG_RUN) + DOUBLINGS_TO_HALVE;
    size_t kept = 0;
    vec_each (input, candidates)
        if ((*input)->replay.cost <= most)
            candidates->items[kept++] = *input;
    candidates->count = kept;
}

static struct error *find_causes(struct engine *engine, strata_t *strata)
{
    vec_each (stratum, strata)
        drop_costly(stratum);
    struct work work = {"causes", hash_text(0, "cause"), true, compute_cause, apply_cause,
                        NULL,     &CAUSE_ENCODING};
    AUTO_VEC input_list_t round = {0};
    do {
        round.count = 0;
        vec_each (stratum, strata)
            if (stratum->candidates.items[0]->replay.mode == RUN_LEAKS)
                stratum_choose(stratum, stratum->candidates.count, &round);
            else if (stratum->candidates.items[0]->replay.mode == RUN_TRACED)
                stratum_choose(stratum, next_round_size(engine, stratum), &round);
        TRY(work_run(engine, &work, &round));
        vec_each (input, &round)
            if (!(*input)->cause) /* the budget ran out first */
                (*input)->cause =
                    xmemdup(&(struct cause){.depth = 1, .is_cut = true}, sizeof(struct cause));
    } while (round.count && !work_is_late(engine));
    return NULL;
}

/* Moves the samples whose cause is known to the front, and leaves only them chosen; or if there is
 * none, just one. */
static void keep_informative(struct stratum *stratum)
{
    size_t kept = 0;
    struct input **candidates = stratum->candidates.items;
    for (size_t i = 0; i < stratum->chosen; i++)
        if (input_cause(candidates[i])->flaw)
            candidates[kept++] = candidates[i];
    stratum->chosen = MAX(kept, 1);
}

static struct error *label_samples(struct engine *engine, strata_t *strata, unsigned omissions)
{
    AUTO_VEC input_list_t inputs = {0};
    AUTO_VEC samples_t samples = {0};
    AUTO_VEC attempts_t attempts = {0};
    AUTO(norms_free) struct norms norms = {0};
    vec_each (stratum, strata) {
        keep_informative(stratum);
        vec_append(&inputs, stratum->candidates.items, stratum->chosen);
    }
    vec_each (input, &inputs) {
        const struct crash *crash = &(*input)->known->crash;
        const struct cause *cause = input_cause(*input);
        vec_push(&samples, {crash, cause, root_cause_guess(crash, cause, engine_program(engine))});
    }
    /* A repair has no fault to come through where a limit was broken, and may cost a timeout. */
    AUTO_VEC samples_t faults = {0};
    vec_each (sample, &samples)
        if (!outcome_is_limit(crash_outcome(sample->crash)))
            vec_append(&faults, sample, 1);
    root_cause_list_points(&faults, &norms);
    if (!(omissions & WITHOUT_PROBES))
        TRY(experiments_probe(engine, &inputs, &norms));
    root_cause_plan(&samples, &norms, engine->plan.repairs, &attempts);
    size_t kept = 0;
    vec_each (attempt, &attempts)
        if (samples.items && !outcome_is_limit(crash_outcome(samples.items[attempt->sample].crash)))
            attempts.items[kept++] = *attempt;
    attempts.count = omissions & WITHOUT_JOINS ? 0 : kept;
    if (!(omissions & WITHOUT_REPAIRS))
        TRY(experiments_repair(engine, &inputs, &attempts));
    AUTO_FREE size_t *labels = xcalloc(samples.count, sizeof *labels);
    root_cause_group(&samples, &attempts, labels);
    vec_each (input, &inputs)
        (*input)->label = labels[input - inputs.items] + 1;
    for (size_t i = 0; inputs.items && i < attempts.count; i++)
        vec_push(&inputs.items[attempts.items[i].sample]->attempts, attempts.items[i]);
    return NULL;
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

struct error *label_by_root_cause(struct engine *engine, const input_list_t *crashing,
                                  unsigned omissions)
{
    AUTO(strata_free) strata_t strata = {0};
    strata_build(crashing, false, &strata);
    TRY(find_causes(engine, &strata));
    TRY(label_samples(engine, &strata, omissions));
    follow_samples(crashing, &strata);
    return NULL;
}
