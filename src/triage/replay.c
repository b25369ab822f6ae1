/* Every input is run once. Crashes are then doubted, a few at each site: run again to see whether
 * they always come, and run on the untouched binary. If one fails that, all at its site are
 * doubted. */
#include "triage/replay.h"

#include "base/hash.h"
#include "explain/documents.h"
#include "ledger/same_bug.h"
#include "ledger/used.h"
#include "run/judge.h"
#include "run/scout.h"
#include "store/results.h"
#include "triage/sample.h"

/* Runs spent on an input that passes: in full, and with --effort 0. */
enum { RETRIES = 12, QUICK_RETRIES = 5 };
/* Once this many inputs have been retried in vain since the last flaky one, the target is taken to
 * be steady, and the next ones get a single retry. */
enum { STEADY_INPUTS = 200 };

struct replayer {
    struct engine *engine;
    struct map *crashes; /* these two under the engine's lock */
    json_t *lines;
    struct judge_options options;
    _Atomic size_t steady;
    struct map ending; /* the inputs whose run a fuzzer saw end */
    struct known_hangs hangs;
};

static uint64_t crash_key(const struct engine *engine, uint64_t hash)
{
    return hash_number(engine->workers.target->identity, hash);
}

/* Needs the lock. */
static struct known_crash *add_crash(struct replayer *replayer, uint64_t hash,
                                     const struct crash *crash)
{
    struct engine *engine = replayer->engine;
    size_t size = offsetof(struct crash, frames) + crash->frame_count * sizeof *crash->frames;
    struct known_crash *known = xcalloc(1, offsetof(struct known_crash, crash) + size);
    crash_copy(&known->crash, crash);
    known->key = crash_key(engine, hash);
    known->site = crash_stack_hash(crash, engine_program(engine), 1);
    known->stack = crash_stack_hash(crash, engine_program(engine), SIZE_MAX);
    *map_at(replayer->crashes, hash) = (uintptr_t)known;
    return known;
}

static struct error *store_crash(struct replayer *replayer, uint64_t hash,
                                 const struct crash *crash)
{
    struct engine *engine = replayer->engine;
    struct error *error = NULL;
    pthread_mutex_lock(&engine->lock);
    if (!map_find(replayer->crashes, hash)) {
        AUTO_JSON json_t *document =
            same_bug_document(crash, engine_program(engine), replayer->lines);
        error = results_add_crash(engine->store, add_crash(replayer, hash, crash)->key, document);
    }
    pthread_mutex_unlock(&engine->lock);
    return error;
}

static struct error *load_crash(struct replayer *replayer, uint64_t hash,
                                const struct known_crash **ret)
{
    struct engine *engine = replayer->engine;
    pthread_mutex_lock(&engine->lock);
    *ret = (const struct known_crash *)map_get(replayer->crashes, hash);
    AUTO_JSON json_t *document = NULL;
    struct error *error =
        *ret ? NULL : results_get_crash(engine->store, crash_key(engine, hash), &document);
    if (document) {
        struct crash crash;
        document_read_crash(document, engine_program(engine), &crash);
        *ret = add_crash(replayer, hash, &crash);
    }
    pthread_mutex_unlock(&engine->lock);
    return error || *ret
               ? error
               : error_create("the store is damaged: a crash is missing. Triage into a new folder");
}

/* What is stored must still hold when more of a large program is copied. */
static void make_blocks_stable(struct judgement *judgement, const struct program *program)
{
    vec_each (edge, &judgement->graph)
        edge->key = edge_key(program_stable_block(program, edge_from(edge)),
                             program_stable_block(program, edge_to(edge)));
    vec_sort(&judgement->graph, compare_u64);
    vec_each (block, &judgement->tail)
        *block = program_stable_block(program, *block);
}

static void summarize(const struct judgement *judgement, struct replay *replay)
{
    replay->outcome = judgement->outcome;
    replay->mode = judgement->mode;
    replay->disagreed = judgement->disagreed;
    replay->rate = judgement->rate;
    replay->seconds = judgement->seconds;
    replay->crash = outcome_is_finding(judgement->outcome) ? crash_hash(&judgement->crash) : 0;
    replay->graph = graph_hash(&judgement->graph);
    replay->cost = 64 - __builtin_clzl(judgement->length | 1);
    replay->blocks = graph_block_count(&judgement->graph);
    sketch_init(&replay->sketch, &judgement->graph);
    AUTO_VEC u64s_t tail = {0};
    vec_each (block, &judgement->tail)
        vec_push(&tail, *block);
    /* Two callers of one allocator may both have run, and it matters which was last. */
    if (judgement->outcome != OUTCOME_OOM)
        set_normalize(&tail);
    replay->tail = hash_bytes(0, tail.items, tail.count * sizeof *tail.items);
}

static void code_replay(struct codec *codec, void *value)
{
    struct replay *replay = value;
    CODE_BELOW(codec, replay->outcome, OUTCOME_ERROR);
    CODE_AT_MOST(codec, replay->mode, RUN_LEAKS);
    CODE(codec, replay->disagreed);
    CODE(codec, replay->blocks);
    CODE_AT_MOST(codec, replay->cost, 64);
    codec_real(codec, &replay->rate);
    codec_real(codec, &replay->seconds);
    CODE(codec, replay->crash);
    CODE(codec, replay->graph);
    CODE(codec, replay->tail);
    for (size_t i = 0; i < SKETCH_BINS; i++)
        CODE(codec, replay->sketch.bins[i]);
    codec_require(codec, replay->rate >= 0 && replay->rate <= 1 && replay->seconds >= 0 &&
                             outcome_is_finding(replay->outcome) == (replay->crash != 0));
}

static const struct encoding REPLAY_ENCODING = {"replay", 2, sizeof(struct replay), code_replay};

static void forget_replay(struct input *input)
{
    input->replay = (struct replay){OUTCOME_ERROR};
    input->known = NULL;
    free(TAKE(input->problem));
}

static struct error *compute_replay(struct job *job)
{
    struct engine *engine = job->engine;
    AUTO(judgement_free) struct judgement judgement = {0};
    struct replayer *replayer = job->context;
    struct judge_options options = replayer->options;
    if (replayer->steady > STEADY_INPUTS)
        options.retries = 1;
    options.may_hang = !options.doubts_crash && !map_find(&replayer->ending, job->input->hash);
    TRY(judge_input(job->runner, job->bytes, options, &judgement));
    replayer->steady += options.doubts_crash || judgement.outcome == OUTCOME_PASSED;
    if (judgement.outcome == OUTCOME_FLAKY)
        replayer->steady = 0;
    /* A new library means that all start again. */
    if (target_found_libraries(engine->workers.target))
        return NULL;
    /* A run that cannot be judged may be no fault of the input's, so it is not remembered. */
    if (judgement.outcome == OUTCOME_ERROR) {
        pthread_mutex_lock(&engine->lock);
        forget_replay(job->input);
        job->input->problem = xstrdup(judgement.problem);
        pthread_mutex_unlock(&engine->lock);
        return NULL;
    }
    struct replay replay = {0};
    if (scout_is_needed(engine->workers.target))
        make_blocks_stable(&judgement, engine_program(engine));
    summarize(&judgement, &replay);
    /* A loop that fills a block hides who asked for it, so no other input can stand for this one.
     */
    if (judgement.outcome == OUTCOME_OOM && judgement.crash.is_in_loop)
        replay.tail = job->input->hash;
    job_set_result(job, &replay);
    return replay.crash ? store_crash(replayer, replay.crash, &judgement.crash) : NULL;
}

/* An input changes only under the lock, since a preview may be reading it. */
static struct error *apply_replay(struct job *job)
{
    const struct replay *replay = job->value;
    const struct known_crash *known = NULL;
    if (replay->crash)
        TRY(load_crash(job->context, replay->crash, &known));
    pthread_mutex_lock(&job->engine->lock);
    job->input->replay = *replay;
    job->input->known = known;
    pthread_mutex_unlock(&job->engine->lock);
    return NULL;
}

static struct error *judge_all(struct replayer *replayer, const input_list_t *inputs, bool doubts)
{
    const struct engine *engine = replayer->engine;
    unsigned retries = doubts ? engine->plan.retries : engine->effort ? RETRIES : QUICK_RETRIES;
    replayer->options = (struct judge_options){retries, doubts, true, .hangs = &replayer->hangs};
    replayer->steady = 0;
    const char *stage = doubts ? "confirm" : "replay";
    struct work work = {stage,           hash_text(replayer->options.retries, stage),
                        false,           compute_replay,
                        apply_replay,    replayer,
                        &REPLAY_ENCODING};
    return work_run(replayer->engine, &work, inputs);
}

static uint64_t crash_site(const struct input *input)
{
    return hash_text(input->known->site, input->known->crash.kind);
}

static bool is_steady_crash(const struct input *input)
{
    return input->replay.outcome == OUTCOME_CRASH && !input->replay.disagreed;
}

static struct error *doubt_crashes(struct replayer *replayer, const input_list_t *all)
{
    AUTO(map_free) struct map doubted = {0};
    AUTO(map_free) struct map unsteady = {0};
    AUTO_VEC input_list_t first = {0};
    AUTO_VEC input_list_t rest = {0};
    AUTO_VEC u64s_t first_sites = {0};
    AUTO_VEC input_list_t order = {0};
    sample_order(all, &order);
    vec_each (input, &order) {
        if ((*input)->replay.outcome == OUTCOME_FLAKY)
            map_add(&unsteady, crash_site(*input));
        if (!is_steady_crash(*input))
            continue;
        bool is_first = ++*map_at(&doubted, crash_site(*input)) <= replayer->engine->plan.doubted;
        vec_push(is_first ? &first : &rest, *input);
        if (is_first)
            vec_push(&first_sites, crash_site(*input));
    }
    TRY(judge_all(replayer, &first, true));
    vec_each (site, &first_sites)
        if (!is_steady_crash(first.items[site - first_sites.items]))
            map_add(&unsteady, *site);
    first.count = 0;
    vec_each (input, &rest)
        if (map_find(&unsteady, crash_site(*input)))
            vec_push(&first, *input);
    return judge_all(replayer, &first, true);
}

void replayed_free(struct replayed *replayed)
{
    map_each (entry, &replayed->crashes)
        free((void *)entry->value);
    map_free(&replayed->crashes);
    vec_free(&replayed->crashing);
}

static void order_by_rank(inputs_t *inputs, const u64s_t *ranks, input_list_t *ret)
{
    AUTO_VEC u64s_t order = {0};
    for (size_t i = 0; i < inputs->count; i++)
        vec_push(&order, ranks->items[i] << 32 | i);
    vec_sort(&order, compare_u64);
    vec_each (item, &order)
        vec_push(ret, &inputs->items[(uint32_t)*item]);
}

static void make_plan(struct engine *engine, const input_list_t *all)
{
    engine->plan = plan_make(engine->effort, all, scout_is_needed(engine->workers.target));
}

/* Starts over for as long as crashes show own code in libraries that were not traced. */
static struct error *replay_all(struct replayer *replayer, const input_list_t *all,
                                struct replayed *ret)
{
    struct engine *engine = replayer->engine;
    for (;;) {
        TRY(judge_all(replayer, all, false));
        make_plan(engine, all);
        TRY(doubt_crashes(replayer, all));
        make_plan(engine, all); /* the quickest of several runs tells more than one */
        if (!target_found_libraries(engine->workers.target))
            return NULL;
        bool holds;
        TRY(workers_adopt_libraries(&engine->workers));
        TRY(used_adopt(engine->store, engine->workers.target, &holds));
        replayed_free(ret);
        map_free(&replayer->hangs.stacks);
        vec_each (input, all) {
            forget_replay(*input);
            (*input)->is_scouted = false;
        }
    }
}

struct error *replay_inputs(struct engine *engine, inputs_t *inputs, const u64s_t *ranks,
                            struct replayed *ret)
{
    struct replayer replayer = {engine, &ret->crashes, json_object(),
                                .hangs = {PTHREAD_MUTEX_INITIALIZER}};
    AUTO_VEC input_list_t all = {0};
    order_by_rank(inputs, ranks, &all);
    struct error *error =
        files_list_ending(engine->store, &replayer.ending) ?: replay_all(&replayer, &all, ret);
    map_free(&replayer.ending);
    map_free(&replayer.hangs.stacks);
    json_decref(replayer.lines);
    TRY(error);
    vec_each (input, inputs) {
        if (input->known)
            vec_push(&ret->crashing, input);
        ret->disagreements += input->replay.disagreed;
    }
    return NULL;
}
