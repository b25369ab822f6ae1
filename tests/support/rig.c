#include "support/rig.h"

#include "base/text.h"
#include "support/compile.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 60 }; /* never reached, however busy the machine */

struct rig rig;

void rig_start(const struct rig_spec *spec)
{
    assert_int_equal(rig_stop(NULL), 0);
    char **word = rig.command;
    if (spec->launcher)
        *word++ = (char *)spec->launcher;
    *word++ = rig.path = compile(spec->build);
    *word = spec->on_stdin ? NULL : "@@";
    struct target_options options = {rig.command,     NULL,
                                     TIMEOUT_SECONDS, RIG_MEMORY_LIMIT,
                                     spec->libraries, .is_unconfined = spec->is_unconfined};
    assert_ok(target_create(&options, &rig.target));
    rig.runner = runner_create(rig.target, 0);
}

int rig_stop(void **state)
{
    runner_destroy(rig.runner);
    target_destroy(rig.target);
    free(rig.path);
    rig = (struct rig){0};
    /* This process adopts its targets' orphans, so any survivor is its child. */
    return waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD ? 0 : -1;
}

void rig_step_everything(void)
{
    AUTO_VEC u64s_t blocks = {0};
    for (uint32_t block = 1; block <= program_block_count(rig.target->program); block++)
        vec_push(&blocks, block);
    assert_ok(target_prepare_steps(rig.target, &blocks));
}

const struct run *rig_request(struct run_request request, const char *input)
{
    const struct run *run = NULL;
    request.input = &(bytes_t){(uint8_t *)input, strlen(input)};
    runner_set_input(rig.runner, request.input, rig.suffix);
    assert_ok(runner_run(rig.runner, &request, &run));
    return run;
}

const struct run *rig_run(enum run_mode mode, const char *input)
{
    return rig_request((struct run_request){.mode = mode, .always_graph = true}, input);
}

const char *rig_function(const struct crash *crash, size_t frame)
{
    return frame < crash->frame_count
               ? program_own_frame(rig.target->program, crash->frames[frame])->function
               : "";
}

uint64_t rig_calls(const struct run *run, const char *function)
{
    struct program *program = rig.target->program;
    place_t start = image_find_function(program_executable(program)->image, function);
    uint64_t hits = 0;
    vec_each (edge, &run->graph)
        hits += program_block_place(program, edge_to(edge)) == start ? edge->hits : 0;
    return hits;
}

static void fail_run(enum run_mode mode, const char *input, const struct run *run,
                     const char *expected)
{
    static const char *const modes[] = {"traced", "stepped", "patched", "plain", "leak"};
    AUTO_FREE char *output = text_inert(run->output.items, MIN(run->output.count, 700), TEXT_LINES);
    fail_msg("%s run of %s: expected %s, got %s (%s in %s), status %#x\n%s", modes[mode], input,
             expected, outcome_name(run->outcome), run->crash.kind, rig_function(&run->crash, 0),
             run->status, output);
}

const struct run *rig_expect(enum run_mode mode, const char *input, const char *kind,
                             const char *function)
{
    const struct run *run = rig_run(mode, input);
    AUTO_FREE char *expected = xformat("%s in %s", kind, function ?: "any function");
    if (!crash_is(&run->crash, kind) || run->outcome != crash_outcome(&run->crash) ||
        (function && strcmp(rig_function(&run->crash, 0), function) != 0))
        fail_run(mode, input, run, expected);
    return run;
}

void rig_expect_both(const char *input, const char *kind, const char *function)
{
    struct crash traced = rig_expect(RUN_TRACED, input, kind, function)->crash;
    const struct run *plain = rig_expect(RUN_PLAIN, input, kind, function);
    if (!crash_confirms(&plain->crash, &traced, rig.target->program))
        fail_run(RUN_PLAIN, input, plain, "the traced run's crash");
}

const struct run *rig_expect_outcome(enum run_mode mode, const char *input, enum outcome outcome)
{
    const struct run *run = rig_run(mode, input);
    if (run->outcome != outcome)
        fail_run(mode, input, run, outcome_name(outcome));
    return run;
}

bool run_printed(const struct run *run, const char *text)
{
    return run->output.count && memmem(run->output.items, run->output.count, text, strlen(text));
}

void skip_without_ptrace(void)
{
    int status = -1;
    pid_t pid = fork();
    if (!pid)
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
    waitpid(pid, &status, 0);
    if (status) {
        print_message("ptrace is refused here\n");
        skip();
    }
}
