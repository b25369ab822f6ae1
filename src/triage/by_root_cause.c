/* The default method, in order: trace the cause in a sample of each stack's inputs, fill the table
 * of evidence, cover it, and let the other inputs follow. A stack is sampled further only while
 * that still turns up new causes. */
#include "base/hash.h"
#include "group/guess.h"
#include "triage/experiments.h"
#include "triage/followers.h"
#include "triage/label.h"
#include "triage/sample.h"
#include "violation/encoding.h"

enum { MOST_GROWTH = 32 }; /* of one stack's sample */

static struct error *compute_cause(struct job *job)
{
    struct cause cause;
    if (!cause_name_loop(&job->input->known->crash, input_program(job->input), &cause))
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

static void drop_costly(struct stratum *stratum)
{
    input_list_t *candidates = &stratum->candidates;
    size_t kept = 0;
    vec_each (input, candidates)
        if (!sample_is_costly(*input, candidates->items[0]))
            candidates->items[kept++] = *input;
    candidates->count = kept;
}

static struct error *trace_causes(struct engine *engine, const input_list_t *inputs)
{
    struct work work = {"causes", hash_text(0, "cause"), true, compute_cause, apply_cause,
                        NULL,     &CAUSE_ENCODING};
    TRY(work_run(engine, &work, inputs));
    vec_each (input, inputs)
        if (!(*input)->cause) /* the budget ran out first */
            (*input)->cause =
                xmemdup(&(struct cause){.depth = 1, .is_cut = true}, sizeof(struct cause));
    return NULL;
}

static struct error *find_causes(struct engine *engine, strata_t *strata)
{
    vec_each (stratum, strata)
        drop_costly(stratum);
    AUTO_VEC input_list_t round = {0};
    do {
        round.count = 0;
        vec_each (stratum, strata)
            if (stratum->candidates.items[0]->replay.mode == RUN_LEAKS)
                stratum_choose(stratum, stratum->candidates.count, &round);
            else if (stratum->candidates.items[0]->replay.mode == RUN_TRACED)
                stratum_choose(stratum, next_round_size(engine, stratum), &round);
        TRY(trace_causes(engine, &round));
    } while (round.count && !work_is_late(engine));
    return NULL;
}

/* Leaves only the samples whose cause is known; or if there is none, just one. */
static void keep_informative(struct stratum *stratum)
{
    size_t kept = 0;
    struct input **candidates = stratum->candidates.items;
    for (size_t i = 0; i < stratum->chosen; i++)
        if (input_cause(candidates[i])->flaw)
            candidates[kept++] = candidates[i];
    stratum->candidates.count = stratum->chosen = MAX(kept, 1);
}

static void list_samples(struct engine *engine, const input_list_t *inputs, unsigned omissions,
                         samples_t *ret)
{
    vec_each (input, inputs) {
        if (omissions & WITHOUT_VIOLATIONS && (*input)->cause)
            (*input)->cause->violation = (struct violation){0};
        const struct crash *crash = &(*input)->known->crash;
        const struct cause *cause = input_cause(*input);
        vec_push(ret, {crash, cause, guess_identity(crash, cause, engine_program(engine)),
                       guess_line(crash, cause, engine_program(engine)),
                       .is_doubted = (*input)->attempts.count && !(*input)->label});
    }
    guesses_find(ret);
}

static struct error *fill_table(struct engine *engine, const input_list_t *inputs,
                                const samples_t *samples, attempts_t *ret)
{
    AUTO(norms_free) struct norms norms = {0};
    table_list_points(samples, &norms);
    TRY(experiments_probe(engine, inputs, &norms));
    table_plan(samples, &norms, engine->plan.repairs, ret);
    TRY(experiments_repair(engine, inputs, samples, ret));
    return experiments_force(engine, inputs, samples, &norms, ret);
}

static struct error *label_samples(struct engine *engine, strata_t *strata, unsigned omissions)
{
    AUTO_VEC input_list_t inputs = {0};
    AUTO_VEC samples_t samples = {0};
    AUTO_VEC attempts_t attempts = {0};
    vec_each (stratum, strata) {
        keep_informative(stratum);
        vec_append(&inputs, stratum->candidates.items, stratum->chosen);
    }
    list_samples(engine, &inputs, omissions, &samples);
    TRY(fill_table(engine, &inputs, &samples, &attempts));
    AUTO_FREE struct placement *placements = xcalloc(samples.count, sizeof *placements);
    cover_find(&samples, &attempts, omissions, placements);
    vec_each (input, &inputs) {
        (*input)->placement = placements[input - inputs.items];
        (*input)->label = (*input)->placement.label + 1;
        (*input)->attempts.count = 0;
    }
    for (size_t i = 0; inputs.items && i < attempts.count; i++)
        vec_push(&inputs.items[attempts.items[i].sample]->attempts, attempts.items[i]);
    return NULL;
}

struct error *label_by_root_cause(struct engine *engine, const input_list_t *crashing,
                                  unsigned omissions)
{
    AUTO(strata_free) strata_t strata = {0};
    AUTO_VEC input_list_t uncured = {0};
    strata_build(crashing, false, &strata);
    TRY(find_causes(engine, &strata));
    TRY(label_samples(engine, &strata, omissions));
    if (engine->plan.tries_all)
        TRY(followers_try(engine, crashing, &strata, &uncured));
    if (uncured.count) {
        TRY(trace_causes(engine, &uncured));
        TRY(label_samples(engine, &strata, omissions));
    }
    followers_label(crashing, &strata);
    return NULL;
}
