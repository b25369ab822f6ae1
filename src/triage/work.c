#include "triage/work.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "run/judge.h"
#include "store/files.h"

struct batch {
    struct triage *triage;
    const struct work *work;
    const sizes_t *inputs;
    u64s_t blocks;
};

/* Results are raw structs. The identity covers igor's version, so raise that when one changes. */
static uint64_t key_of(const struct triage *triage, const struct work *work,
                       const struct input *input)
{
    return hash_number(hash_number(work->kind, triage->crew.target->identity), input->hash);
}

bool work_is_late(struct triage *triage)
{
    bool is_late = triage->deadline && clock_now() > triage->deadline;
    if (is_late)
        triage->is_partial = true;
    return is_late;
}

struct error *work_read_result(const struct job *job, void *ret, size_t size)
{
    if (job->result.count != size)
        return error_create(
            "the store is damaged: a result has the wrong size. Triage into a new folder");
    memcpy(ret, job->result.items, size);
    return NULL;
}

struct error *work_trace(struct triage *triage, const struct input *input, struct runner *runner,
                         const graph_t **ret)
{
    AUTO_VEC bytes_t bytes = {0};
    const struct run *run;
    TRY(files_read(triage->store, input->hash, &bytes));
    TRY(judge_until_bug(runner, &(struct run_request){&bytes, RUN_TRACED},
                        judge_tries_for(input->replay.rate), &run));
    *ret = &run->graph;
    return NULL;
}

static struct error *collect_blocks(void *context, size_t index, struct runner *runner)
{
    struct batch *batch = context;
    const struct input *input = &batch->triage->inputs.items[batch->inputs->items[index]];
    if (input->replay.mode != RUN_TRACED || work_is_late(batch->triage))
        return NULL;
    const graph_t *graph;
    TRY(work_trace(batch->triage, input, runner, &graph));
    pthread_mutex_lock(&batch->triage->lock);
    vec_each (edge, graph)
        batch->blocks.items[edge_to(edge)] = edge_to(edge);
    pthread_mutex_unlock(&batch->triage->lock);
    return NULL;
}

struct error *work_prepare_steps(struct triage *triage, const sizes_t *inputs)
{
    if (triage->has_all_steps || !inputs->count)
        return NULL;
    triage->has_all_steps = crew_can_step_all(&triage->crew);
    if (triage->has_all_steps)
        return crew_prepare_steps(&triage->crew, NULL);
    size_t count = program_block_count(triage_program(triage)) + 1UL;
    struct batch batch = {triage, .inputs = inputs,
                          .blocks = {xcalloc(count, sizeof(uint64_t)), count, count}};
    struct error *error = crew_run(&triage->crew, NULL, inputs->count, collect_blocks, &batch);
    set_normalize(&batch.blocks);
    error = error ?: crew_prepare_steps(&triage->crew, &batch.blocks);
    vec_free(&batch.blocks);
    return error;
}

static struct error *finish_job(const struct work *work, struct job *job)
{
    struct triage *triage = job->triage;
    TRY(work->compute(job));
    if (!job->result.count)
        return NULL;
    if (job->is_rushed)
        triage->is_partial = true;
    else
        TRY(store_remember(triage->store, triage->crew.target->identity,
                           key_of(triage, work, job->input), job->result.items, job->result.count));
    return work->apply(job);
}

static struct error *run_job(void *context, size_t index, struct runner *runner)
{
    struct batch *batch = context;
    struct triage *triage = batch->triage;
    if (work_is_late(triage) || target_found_libraries(triage->crew.target))
        return NULL;
    AUTO_VEC bytes_t bytes = {0};
    struct job job = {triage,
                      batch->work->context,
                      &triage->inputs.items[batch->inputs->items[index]],
                      runner,
                      &bytes,
                      .waiting = batch->inputs->count - index};
    struct error *error =
        files_read(triage->store, job.input->hash, &bytes) ?: finish_job(batch->work, &job);
    vec_free(&job.result);
    return error;
}

/* Applies the stored results if `applies`, and lists the inputs that are `done`, or are not. */
static struct error *recall(struct triage *triage, const struct work *work, const sizes_t *inputs,
                            bool applies, bool done, sizes_t *ret)
{
    struct job job = {triage, work->context};
    struct error *error = store_hold(triage->store); /* one transaction is far quicker than many */
    ret->count = 0;
    for (size_t i = 0; i < inputs->count && !error; i++) {
        job.input = &triage->inputs.items[inputs->items[i]];
        error = interrupt_check()
                    ?: store_recall(triage->store, key_of(triage, work, job.input), &job.result);
        if (!error && applies && job.result.count)
            error = work->apply(&job);
        if ((job.result.count > 0) == done)
            vec_push(ret, inputs->items[i]);
    }
    vec_free(&job.result);
    return error ?: store_commit(triage->store);
}

struct error *work_select(struct triage *triage, const struct work *work, const sizes_t *inputs,
                          bool done, sizes_t *ret)
{
    return recall(triage, work, inputs, false, done, ret);
}

struct error *work_run(struct triage *triage, const struct work *work, const sizes_t *inputs)
{
    AUTO_VEC sizes_t pending = {0};
    TRY(recall(triage, work, inputs, true, false, &pending));
    if (!pending.count || work_is_late(triage))
        return NULL;
    triage->did_work = true;
    if (work->needs_steps)
        TRY(work_prepare_steps(triage, &pending));
    struct error *error = crew_run(&triage->crew, work->stage, pending.count, run_job,
                                   &(struct batch){triage, work, &pending});
    /* Keep what was finished, above all after Ctrl-C. */
    struct error *commit_error = store_commit(triage->store);
    if (error)
        error_destroy(commit_error);
    return error ?: commit_error;
}
