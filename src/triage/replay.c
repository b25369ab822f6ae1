/* Every input is run once. Crashes are then doubted, a few at each site: run again to see whether
 * they always come, and run on the untouched binary. If one fails that, all at its site are
 * doubted. */
#include "base/hash.h"
#include "base/text.h"
#include "explain/documents.h"
#include "run/judge.h"
#include "triage/sample.h"
#include "triage/work.h"

/* Runs spent on doubt, and crashes doubted at each site: in full, and with --effort 0. */
enum { RETRIES = 12, QUICK_RETRIES = 5, QUICK_CRASH_RETRIES = 1, DOUBTED = 4, QUICK_DOUBTED = 1 };
/* Once this many inputs have been retried in vain since the last flaky one, the target is taken to
 * be steady, and the next ones get a single retry. */
enum { STEADY_INPUTS = 200 };

struct hearings {
    struct judge_options options;
    _Atomic size_t steady;
};

static uint64_t crash_key(const struct triage *triage, uint64_t hash)
{
    return hash_number(triage->crew.target->identity, hash);
}

/* Needs the lock. */
static struct known_crash *add_crash(struct triage *triage, uint64_t hash,
                                     const struct crash *crash)
{
    size_t size = offsetof(struct crash, frames) + crash->frame_count * sizeof *crash->frames;
    struct known_crash *known = xcalloc(1, offsetof(struct known_crash, crash) + size);
    memcpy(&known->crash, crash, size);
    known->key = crash_key(triage, hash);
    known->site = crash_stack_hash(crash, triage_program(triage), 1);
    known->stack = crash_stack_hash(crash, triage_program(triage), SIZE_MAX);
    *map_at(&triage->crashes, hash) = (uintptr_t)known;
    return known;
}

static struct error *store_crash(struct triage *triage, uint64_t hash, const struct crash *crash)
{
    struct error *error = NULL;
    pthread_mutex_lock(&triage->lock);
    if (!map_find(&triage->crashes, hash)) {
        AUTO_JSON json_t *document = document_crash(crash, triage_program(triage));
        error = results_add_crash(triage->store, add_crash(triage, hash, crash)->key, document);
    }
    pthread_mutex_unlock(&triage->lock);
    return error;
}

static struct error *load_crash(struct triage *triage, uint64_t hash,
                                const struct known_crash **ret)
{
    pthread_mutex_lock(&triage->lock);
    *ret = (const struct known_crash *)map_get(&triage->crashes, hash);
    AUTO_JSON json_t *document = NULL;
    struct error *error =
        *ret ? NULL : results_get_crash(triage->store, crash_key(triage, hash), &document);
    if (document) {
        struct crash crash;
        document_read_crash(document, triage_program(triage), &crash);
        *ret = add_crash(triage, hash, &crash);
    }
    pthread_mutex_unlock(&triage->lock);
    return error || *ret
               ? error
               : error_create("the store is damaged: a crash is missing. Triage into a new folder");
}

static void summarize(const struct judgement *judgement, struct replay *replay)
{
    memset(replay, 0, sizeof *replay);
    replay->outcome = judgement->outcome;
    replay->mode = judgement->mode;
    replay->disagreed = judgement->disagreed;
    replay->rate = judgement->rate;
    replay->crash = outcome_is_bug(judgement->outcome) ? crash_hash(&judgement->crash) : 0;
    replay->graph = graph_hash(&judgement->graph);
    replay->cost = 64 - __builtin_clzl(judgement->length | 1);
    replay->blocks = graph_block_count(&judgement->graph);
    sketch_init(&replay->sketch, &judgement->graph);
    AUTO_VEC u64s_t tail = {0};
    vec_each (block, &judgement->tail)
        vec_push(&tail, *block);
    set_normalize(&tail);
    replay->tail = hash_bytes(0, tail.items, tail.count * sizeof *tail.items);
}

static struct error *compute_replay(struct job *job)
{
    struct triage *triage = job->triage;
    AUTO(judgement_free) struct judgement judgement = {0};
    struct hearings *hearings = job->context;
    struct judge_options options = hearings->options;
    if (hearings->steady > STEADY_INPUTS)
        options.retries = 1;
    TRY(judge_input(job->runner, job->bytes, options, &judgement));
    hearings->steady += options.doubts_crash || judgement.outcome == OUTCOME_PASSED;
    if (judgement.outcome == OUTCOME_FLAKY)
        hearings->steady = 0;
    /* The budget cuts runs short, and a new library means that all start again. */
    if (work_is_late(triage) || target_found_libraries(triage->crew.target))
        return NULL;
    struct replay replay;
    summarize(&judgement, &replay);
    vec_assign(&job->result, &replay, sizeof replay);
    return replay.crash ? store_crash(triage, replay.crash, &judgement.crash) : NULL;
}

static struct error *apply_replay(struct job *job)
{
    struct input *input = job->input;
    TRY(work_read_result(job, &input->replay, sizeof input->replay));
    input->known = NULL;
    return outcome_is_bug(input->replay.outcome)
               ? load_crash(job->triage, input->replay.crash, &input->known)
               : NULL;
}

static struct error *judge_all(struct triage *triage, const sizes_t *inputs, bool doubts)
{
    unsigned quick = doubts ? QUICK_CRASH_RETRIES : QUICK_RETRIES;
    struct hearings hearings = {{triage->options->effort ? RETRIES : quick, doubts, true}};
    const char *stage = doubts ? "confirm" : "replay";
    struct work work = {stage,        hash_text(hearings.options.retries, stage),
                        false,        compute_replay,
                        apply_replay, &hearings};
    return work_run(triage, &work, inputs);
}

static uint64_t site_of(const struct input *input)
{
    return hash_text(input->known->site, input->known->crash.kind);
}

static struct error *doubt_crashes(struct triage *triage, const sizes_t *all)
{
    AUTO(map_free) struct map doubted = {0};
    AUTO(map_free) struct map unsteady = {0};
    AUTO_VEC sizes_t first = {0};
    AUTO_VEC sizes_t rest = {0};
    AUTO_VEC u64s_t first_sites = {0};
    AUTO_VEC sizes_t order = {0};
    sample_order(triage, all, &order);
    vec_each (index, &order) {
        size_t i = *index;
        const struct input *input = &triage->inputs.items[i];
        if (input->replay.outcome == OUTCOME_FLAKY)
            map_add(&unsteady, site_of(input));
        if (input->replay.outcome != OUTCOME_CRASH || input->replay.disagreed)
            continue;
        bool is_first = ++*map_at(&doubted, site_of(input)) <=
                        (triage->options->effort ? DOUBTED : QUICK_DOUBTED);
        vec_push(is_first ? &first : &rest, i);
        if (is_first)
            vec_push(&first_sites, site_of(input));
    }
    TRY(judge_all(triage, &first, true));
    vec_each (site, &first_sites) {
        size_t index = first.items[site - first_sites.items];
        const struct replay *replay = &triage->inputs.items[index].replay;
        if (replay->outcome != OUTCOME_CRASH || replay->disagreed)
            map_add(&unsteady, *site);
    }
    first.count = 0;
    vec_each (index, &rest)
        if (map_find(&unsteady, site_of(&triage->inputs.items[*index])))
            vec_push(&first, *index);
    return judge_all(triage, &first, true);
}

static struct error *start_over(struct triage *triage)
{
    TRY(crew_adopt_libraries(&triage->crew));
    map_each (entry, &triage->crashes)
        free((void *)entry->value);
    map_free(&triage->crashes);
    vec_each (input, &triage->inputs)
        *input = (struct input){input->hash, input->size, {OUTCOME_ERROR}};
    return NULL;
}

static void note_disagreements(struct triage *triage)
{
    size_t count = 0;
    vec_each (input, &triage->inputs)
        count += input->replay.disagreed;
    if (count)
        triage_note(
            triage,
            "for %zu input%s, igor's instrumented copy and a plain run disagreed; the plain run's "
            "result stands, without a trace",
            count, text_plural(count));
    if (triage->crew.target->untraced_reason)
        triage_note(triage,
                    "crashes are grouped by their stack, or else by their signal, because the "
                    "target cannot be traced: %s",
                    triage->crew.target->untraced_reason);
}

struct error *replay_inputs(struct triage *triage)
{
    AUTO_VEC sizes_t all = {0};
    for (size_t i = 0; i < triage->inputs.count; i++)
        vec_push(&all, i);
    for (;;) {
        triage->crew.target->deadline = triage->deadline;
        TRY(judge_all(triage, &all, false));
        TRY(doubt_crashes(triage, &all));
        triage->crew.target->deadline = 0;
        if (!target_found_libraries(triage->crew.target))
            break;
        TRY(start_over(triage));
    }
    vec_each (index, &all)
        if (triage->inputs.items[*index].known)
            vec_push(&triage->crashing, *index);
    note_disagreements(triage);
    return NULL;
}
