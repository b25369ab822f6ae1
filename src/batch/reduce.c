#include "reduce/reduce.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "batch/files.h"
#include "run/judge.h"
#include "triage/diagnose.h"

#include <inttypes.h>

enum { RETRIES = 4 };
enum measure { BYTES, BLOCKS, EDGES, MEASURE_COUNT };

struct result {
    enum outcome outcome;
    enum run_mode mode;
    size_t before[MEASURE_COUNT], after[MEASURE_COUNT];
};

struct batch {
    struct batch_files files;
    struct result *results;
    pthread_mutex_t lock;
    struct map blocks;     /* those that any crashing input ran */
    struct map side_sizes; /* a side finding's site to 1 + the size of the file that was saved */
};

static void batch_free(struct batch *batch)
{
    batch_files_deinit(&batch->files);
    map_free(&batch->blocks);
    map_free(&batch->side_sizes);
    free(batch->results);
}

static struct error *replay_file(void *context, size_t index, struct runner *runner)
{
    struct batch *batch = context;
    AUTO_VEC bytes_t input = {0};
    AUTO(judgement_free) struct judgement judgement = {OUTCOME_ERROR};
    if (batch_files_read(&batch->files, index, runner, &input))
        TRY(judge_input(runner, &input, (struct judge_options){RETRIES, .finds_leaks = true},
                        &judgement));
    if (crash_kind_is_size_overflow(judgement.crash.kind))
        judgement.outcome = OUTCOME_CRASH;
    batch->results[index] = (struct result){judgement.outcome, judgement.mode};
    pthread_mutex_lock(&batch->lock);
    vec_each (edge, &judgement.graph)
        map_add(&batch->blocks, edge_to(edge));
    pthread_mutex_unlock(&batch->lock);
    return NULL;
}

static struct error *keep_side_finding(void *context, const bytes_t *input,
                                       const struct crash *crash)
{
    struct batch *batch = context;
    const char *folder = batch->files.options->side_folder;
    uint64_t site = crash_stack_hash(crash, batch->files.workers.target->program, 1);
    struct error *error = NULL;
    pthread_mutex_lock(&batch->lock);
    uint64_t *size = map_at(&batch->side_sizes, site);
    if (!*size || input->count + 1 < *size) {
        *size = input->count + 1;
        AUTO_FREE char *path =
            folder ? xformat("%s/side-%08" PRIx32, folder, (uint32_t)site) : NULL;
        error =
            folder ? folder_create(folder) ?: file_write(path, input->items, input->count) : NULL;
    }
    pthread_mutex_unlock(&batch->lock);
    return error;
}

static void measure(const bytes_t *bytes, const graph_t *graph, size_t *ret)
{
    ret[BYTES] = bytes->count;
    ret[BLOCKS] = graph_block_count(graph);
    ret[EDGES] = graph_edge_count(graph);
}

static struct error *reduce_file(void *context, size_t index, struct runner *runner)
{
    struct batch *batch = context;
    struct result *result = &batch->results[index];
    const struct batch_options *options = batch->files.options;
    AUTO_VEC bytes_t input = {0};
    if (!outcome_is_bug(result->outcome) || !batch_files_read(&batch->files, index, runner, &input))
        return NULL;
    struct reduce_options settings = {result->outcome == OUTCOME_FLAKY ? 0 : options->effort,
                                      options->seed,
                                      0,
                                      result->mode,
                                      keep_side_finding,
                                      batch,
                                      .goal = GOAL_BOTH};
    AUTO(reduction_free) struct reduction reduction = {0};
    TRY(reduce_input(runner, &input, &settings, &reduction));
    measure(&input, &reduction.original_graph, result->before);
    measure(&reduction.best.bytes, &reduction.best.graph, result->after);
    return file_write(batch->files.outputs.items[index], reduction.best.bytes.items,
                      reduction.best.bytes.count);
}

static void print_row(const size_t *before, const size_t *after, const char *name)
{
    for (int i = 0; i < MEASURE_COUNT; i++)
        printf("%8zu -> %-7zu", before[i], after[i]);
    AUTO_FREE char *inert = text_line(name);
    printf(" %s\n", inert);
}

static void print_results(const struct batch *batch)
{
    struct result total = {0};
    const struct findings *findings = batch->files.findings;
    printf("%14s%19s%19s      input\n", "bytes", "blocks", "edges");
    for (size_t i = 0; i < findings->inputs.count; i++) {
        const struct result *result = &batch->results[i];
        if (!outcome_is_bug(result->outcome)) {
            progress_say("left out %s: %s", findings->inputs.items[i].path,
                         outcome_name(result->outcome));
            continue;
        }
        print_row(result->before, result->after, findings->inputs.items[i].path);
        for (int j = 0; j < MEASURE_COUNT; j++) {
            total.before[j] += result->before[j];
            total.after[j] += result->after[j];
        }
    }
    print_row(total.before, total.after, "(total)");
    const char *side = batch->files.options->side_folder;
    if (batch->side_sizes.count)
        progress_say("side findings: mutants crashed at %zu other site%s; %s%s",
                     batch->side_sizes.count, text_plural(batch->side_sizes.count),
                     side ? "one for each is in " : "--side DIR saves them", side ?: "");
}

static struct error *check_crashes(struct batch *batch)
{
    const struct findings *findings = batch->files.findings;
    size_t example = 0;
    for (size_t i = 0; i < findings->inputs.count; i++) {
        if (outcome_is_bug(batch->results[i].outcome))
            return NULL;
        example = batch->results[example].outcome == OUTCOME_PASSED ? example : i;
    }
    if (batch->results[example].outcome != OUTCOME_PASSED)
        return error_create("no input crashes the target; %s gives: %s",
                            findings->inputs.items[example].path,
                            outcome_name(batch->results[example].outcome));
    AUTO_VEC bytes_t input = {0};
    TRY(file_read(findings->inputs.items[example].path, MAX_INPUT_SIZE, &input));
    return diagnose_no_crash(batch->files.workers.runners[0], &input,
                             findings->inputs.items[example].path, findings->inputs.count);
}

struct error *batch_reduce(const struct batch_options *options, const struct findings *findings)
{
    AUTO(batch_free)
    struct batch batch = {.results = xcalloc(findings->inputs.count, sizeof *batch.results),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    struct workers *workers = &batch.files.workers;
    double started = clock_now();
    TRY(batch_files_init(&batch.files, options, findings));
    TRY(batch_files_run(&batch.files, "replay", replay_file, &batch));
    TRY(check_crashes(&batch));
    AUTO_VEC u64s_t blocks = {0};
    map_each (entry, &batch.blocks)
        vec_push(&blocks, entry->key);
    set_normalize(&blocks);
    TRY(workers_prepare_steps(workers, &blocks));
    TRY(workers_run(workers, "reduce", findings->inputs.count, reduce_file, &batch));
    print_results(&batch);
    if (workers->target->untraced_reason)
        progress_say("only bytes were reduced, because the target cannot be traced: %s",
                     workers->target->untraced_reason);
    workers_say_confinement(workers);
    workers_say_runs(workers, started);
    return NULL;
}
