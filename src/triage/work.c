#include "triage/work.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "ledger/used.h"
#include "run/bounded.h"
#include "run/judge.h"
#include "run/scout.h"
#include "store/files.h"

struct batch {
    struct engine *engine;
    const struct work *work;
    const input_list_t *inputs;
    u64s_t blocks;
};

static uint64_t key_of(const struct work *work, const struct input *input)
{
    return hash_text(hash_number(work->kind, input->hash), input->suffix);
}

static struct error *read_result(struct engine *engine, uint64_t key, bytes_t *ret)
{
    return store_recall(engine->store, hash_number(key, engine->workers.target->identity), ret);
}

static struct error *write_result(struct engine *engine, uint64_t key, const bytes_t *result)
{
    uint64_t build = engine->workers.target->identity;
    pthread_mutex_lock(&engine->lock);
    struct error *changed = used_save(engine->store, engine->workers.target, &engine->saved_files);
    pthread_mutex_unlock(&engine->lock);
    return changed
               ?: store_remember(engine->store, build, hash_number(key, build), result->items,
                                 result->count);
}

struct error *work_recall(struct engine *engine, uint64_t key, const struct encoding *encoding,
                          void **ret)
{
    AUTO_VEC bytes_t result = {0};
    TRY(read_result(engine, key, &result));
    *ret = codec_decode(encoding, &result);
    return NULL;
}

struct error *work_remember(struct engine *engine, uint64_t key, const struct encoding *encoding,
                            const void *value)
{
    AUTO_VEC bytes_t result = {0};
    codec_encode(encoding, value, &result);
    return write_result(engine, key, &result);
}

void work_set_deadline(struct engine *engine, double end, double share)
{
    double now = clock_now();
    engine->workers.target->deadline = end;
    engine->deadline = end > now ? now + (end - now) * share : end;
}

bool work_is_late(struct engine *engine)
{
    bool is_late = engine->deadline && clock_now() > engine->deadline;
    if (is_late)
        engine->is_partial = true;
    return is_late;
}

struct error *work_trace(struct engine *engine, const struct input *input, struct runner *runner,
                         const graph_t **ret)
{
    AUTO_VEC bytes_t bytes = {0};
    const struct run *run;
    TRY(files_read(engine->store, input->hash, &bytes));
    runner_set_input(runner, &bytes, input->suffix);
    bool hangs = input->replay.outcome == OUTCOME_TIMEOUT;
    double timeout = hangs ? judge_hasty_timeout(runner_target(runner)) : 0;
    TRY(bounded_until_bug(runner, &(struct run_request){&bytes, RUN_TRACED, timeout},
                          judge_tries_for(input->replay.rate), &run));
    *ret = &run->graph;
    return NULL;
}

static struct error *scout_input(void *context, size_t index, struct runner *runner)
{
    struct batch *batch = context;
    struct input *input = batch->inputs->items[index];
    AUTO_VEC bytes_t bytes = {0};
    const struct run *run;
    if (work_is_late(batch->engine))
        return NULL;
    TRY(files_read(batch->engine->store, input->hash, &bytes));
    runner_set_input(runner, &bytes, input->suffix);
    /* One that turns out to be slow, and not to hang, is scouted again before it is studied. */
    bool is_patient = outcome_is_bug(input->replay.outcome);
    double timeout = is_patient ? 0 : judge_first_timeout(runner_target(runner));
    TRY(runner_run(runner, &(struct run_request){&bytes, RUN_TRACED, timeout}, &run));
    input->is_scouted =
        is_patient || run->outcome != OUTCOME_TIMEOUT || input->replay.outcome == OUTCOME_TIMEOUT;
    return NULL;
}

struct error *work_scout(struct engine *engine, const input_list_t *inputs)
{
    AUTO_VEC input_list_t pending = {0};
    if (scout_is_needed(engine->workers.target))
        vec_each (input, inputs)
            if (!(*input)->is_scouted)
                vec_push(&pending, *input);
    bool has_changed = false;
    if (pending.count && !work_is_late(engine))
        TRY(scout_run(&engine->workers, pending.count, scout_input,
                      &(struct batch){engine, .inputs = &pending}, &has_changed));
    if (has_changed)
        engine->stepped = engine->has_all_steps = false;
    return NULL;
}

static struct error *collect_blocks(void *context, size_t index, struct runner *runner)
{
    struct batch *batch = context;
    const struct input *input = batch->inputs->items[index];
    if (input->replay.mode != RUN_TRACED || work_is_late(batch->engine))
        return NULL;
    const graph_t *graph;
    TRY(work_trace(batch->engine, input, runner, &graph));
    pthread_mutex_lock(&batch->engine->lock);
    vec_each (edge, graph)
        batch->blocks.items[edge_to(edge)] = edge_to(edge);
    pthread_mutex_unlock(&batch->engine->lock);
    return NULL;
}

struct error *work_prepare_steps(struct engine *engine, const input_list_t *inputs)
{
    TRY(work_scout(engine, inputs));
    uint64_t wanted = hash_bytes(0, inputs->items, inputs->count * sizeof(struct input *));
    if (engine->has_all_steps || !inputs->count || wanted == engine->stepped ||
        work_is_late(engine))
        return NULL;
    engine->stepped = wanted;
    engine->has_all_steps = workers_can_step_all(&engine->workers);
    if (engine->has_all_steps)
        return workers_prepare_steps(&engine->workers, NULL);
    size_t count = program_block_count(engine_program(engine)) + 1UL;
    struct batch batch = {engine, .inputs = inputs,
                          .blocks = {xcalloc(count, sizeof(uint64_t)), count, count}};
    struct error *error =
        workers_run(&engine->workers, NULL, inputs->count, collect_blocks, &batch);
    set_normalize(&batch.blocks);
    if (work_is_late(engine))
        engine->stepped = 0;
    else
        error = error ?: workers_prepare_steps(&engine->workers, &batch.blocks);
    vec_free(&batch.blocks);
    return error;
}

/* Does nothing with a result that does not decode. */
static struct error *apply_result(const struct work *work, struct job *job, bool applies,
                                  bool *is_done)
{
    void *value = codec_decode(work->encoding, &job->result);
    job->value = value;
    *is_done = value != NULL;
    struct error *error = *is_done && applies ? work->apply(job) : NULL;
    codec_destroy(work->encoding, value);
    return error;
}

static struct error *finish_job(const struct work *work, struct job *job)
{
    struct engine *engine = job->engine;
    size_t cuts = bounded_cuts();
    TRY(work->compute(job));
    job->is_cut |= bounded_cuts() > cuts;
    if (!job->result.count)
        return NULL;
    if (job->is_rushed)
        engine->is_partial = true;
    else if (!job->is_cut)
        TRY(write_result(engine, key_of(work, job->input), &job->result));
    bool is_done;
    TRY(apply_result(work, job, true, &is_done));
    return is_done ? NULL : error_create("a result of the stage \"%s\" is not valid", work->stage);
}

static struct error *run_job(void *context, size_t index, struct runner *runner)
{
    struct batch *batch = context;
    struct engine *engine = batch->engine;
    if (work_is_late(engine) || target_found_libraries(engine->workers.target))
        return NULL;
    AUTO_VEC bytes_t bytes = {0};
    struct job job = {engine,
                      batch->work->context,
                      batch->inputs->items[index],
                      runner,
                      &bytes,
                      .waiting = batch->inputs->count - index,
                      .encoding = batch->work->encoding};
    TRY(files_read(engine->store, job.input->hash, &bytes));
    runner_set_input(runner, &bytes, job.input->suffix);
    struct error *error = finish_job(batch->work, &job);
    vec_free(&job.result);
    if (error || !engine->after_job)
        return error;
    pthread_mutex_lock(&engine->lock);
    error = engine->after_job(engine->after_job_context);
    pthread_mutex_unlock(&engine->lock);
    return error;
}

/* Applies the stored results if `applies`, and lists the inputs that are `done`, or are not. */
static struct error *recall(struct engine *engine, const struct work *work,
                            const input_list_t *inputs, bool applies, bool done, input_list_t *ret)
{
    struct job job = {engine, work->context};
    struct error *error = store_hold(engine->store); /* one transaction is far quicker than many */
    ret->count = 0;
    for (size_t i = 0; i < inputs->count && !error; i++) {
        job.input = inputs->items[i];
        bool is_done = false;
        error = interrupt_check() ?: read_result(engine, key_of(work, job.input), &job.result);
        error = error ?: apply_result(work, &job, applies, &is_done);
        if (is_done == done)
            vec_push(ret, inputs->items[i]);
    }
    vec_free(&job.result);
    return error ?: store_commit(engine->store);
}

struct error *work_select(struct engine *engine, const struct work *work,
                          const input_list_t *inputs, bool done, input_list_t *ret)
{
    return recall(engine, work, inputs, false, done, ret);
}

static int compare_jobs(const void *a, const void *b)
{
    return compare_dearest_first(*(struct input *const *)a, *(struct input *const *)b);
}

struct error *work_run(struct engine *engine, const struct work *work, const input_list_t *inputs)
{
    AUTO_VEC input_list_t pending = {0};
    TRY(recall(engine, work, inputs, true, false, &pending));
    if (!pending.count || work_is_late(engine))
        return NULL;
    engine->did_work = true;
    TRY((work->needs_steps ? work_prepare_steps : work_scout)(engine, &pending));
    if (work->needs_steps && !engine->deadline)
        vec_sort(&pending, compare_jobs);
    struct error *error = workers_run(&engine->workers, work->stage, pending.count, run_job,
                                      &(struct batch){engine, work, &pending});
    engine->is_partial |= engine->workers.was_cut;
    /* Keep what was finished, above all after Ctrl-C. */
    struct error *commit_error = store_commit(engine->store);
    if (error)
        error_destroy(commit_error);
    return error ?: commit_error;
}
