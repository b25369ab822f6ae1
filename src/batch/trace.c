#include "base/file.h"
#include "base/progress.h"
#include "batch/files.h"

#include <unistd.h>

struct tracing {
    struct batch_files *files;
    struct runner *runner;
    size_t index;
    bytes_t input;
    FILE *out;
};

/* By hand, since printf() would take most of the time of a long trace. */
static void write_blocks(void *context, const uint32_t *blocks, size_t count)
{
    const struct tracing *tracing = context;
    const struct program *program = tracing->files->workers.target->program;
    for (size_t i = 0; i < count; i++) {
        char line[sizeof "0x0123456789abcdef\n"], *end = line + sizeof line, *start = end;
        *--start = '\n';
        for (place_t place = program_block_place(program, blocks[i]); place; place >>= 4)
            *--start = "0123456789abcdef"[place & 15];
        *--start = 'x';
        *--start = '0';
        fwrite_unlocked(start, 1, end - start, tracing->out);
    }
}

static struct error *print_trace(FILE *out, void *context)
{
    struct tracing *tracing = context;
    tracing->out = out;
    const struct run *run;
    struct run_request request = {&tracing->input, RUN_TRACED, .sink = write_blocks,
                                  .sink_context = tracing};
    TRY(runner_run(tracing->runner, &request, &run));
    if (run->must_repeat) {
        if (fseek(out, 0, SEEK_SET) || ftruncate(fileno(out), 0))
            return error_os("cannot write a trace");
        TRY(runner_run(tracing->runner, &request, &run));
    }
    if (run->outcome == OUTCOME_CRASH || crash_kind_is_size_overflow(run->crash.kind))
        target_note_libraries(runner_target(tracing->runner), run->crash.frames,
                              run->crash.frame_count);
    else if (run->outcome != OUTCOME_PASSED)
        progress_say("the trace of %s is cut short: %s",
                     tracing->files->findings->inputs.items[tracing->index].path,
                     outcome_name(run->outcome));
    return NULL;
}

static struct error *trace_file(void *context, size_t index, struct runner *runner)
{
    struct tracing tracing = {context, runner, index};
    struct error *error =
        batch_files_read(tracing.files, index, runner, &tracing.input)
            ? file_print(tracing.files->outputs.items[index], print_trace, &tracing)
            : NULL;
    vec_free(&tracing.input);
    return error;
}

struct error *batch_trace(const struct batch_options *options, const struct findings *findings)
{
    AUTO(batch_files_deinit) struct batch_files files = {0};
    TRY(batch_files_init(&files, options, findings));
    if (files.workers.target->untraced_reason)
        return error_create("the target cannot be traced: %s",
                            files.workers.target->untraced_reason);
    return batch_files_run(&files, "trace", trace_file, &files);
}
