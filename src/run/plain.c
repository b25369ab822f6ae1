#include "run/plain.h"

#include "base/file.h"
#include "base/text.h"
#include "crash/ending.h"
#include "crash/go.h"
#include "crash/lines.h"
#include "crash/python.h"
#include "crash/rust.h"
#include "crash/sanitizer.h"
#include "run/debugger.h"
#include "run/run_limits.h"
#include "target/build.h"
#include "target/environment.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_TRIES = 8, MAX_LOG_SIZE = 4 << 20, STATUS_TIMED_OUT = 124 /* of timeout(1) */ };

static struct error *start(const struct plain_spec *spec, const struct run_request *request,
                           bool under_ptrace, struct process *ret)
{
    const struct target *target = spec->target;
    TRY(input_file_write(spec->input, request->input));
    AUTO_FREE char *log_path = path_join(spec->log_folder, "report");
    AUTO(strings_free) strings_t arguments = {0};
    AUTO(strings_free) strings_t environment = {0};
    target_arguments(target, spec->input->path, &arguments);
    bool finds_leaks = request->mode == RUN_LEAKS && !under_ptrace;
    AUTO(strings_free) strings_t variables = {0};
    target_variables(target, spec->input->path, &variables);
    environment_build(
        &variables,
        &(struct environment_spec){false, finds_leaks, target->may_return_null,
                                   spec->is_retry ? NULL : log_path, spec->input->sandbox->folder,
                                   .unwinds_fully = spec->unwinds_fully, .is_retry = spec->is_retry,
                                   .perturbs_heap = target->options.is_for_honggfuzz},
        &environment);
    struct process_spec process = {target->path,
                                   arguments.items,
                                   environment.items,
                                   target_reads_stdin(target) ? spec->input->path : NULL,
                                   .keeps_stdout = !under_ptrace,
                                   .under_ptrace = under_ptrace,
                                   .watched = spec->watched,
                                   .sandbox = spec->input->sandbox,
                                   .used_files = under_ptrace ? NULL : target->used_files};
    return process_start(&process, ret);
}

static void supervise(const struct target *target, struct process *process, double timeout,
                      struct run *run)
{
    struct limits limits = limits_begin(timeout, target->options.memory_limit);
    AUTO_CLOSE int end = (int)syscall(SYS_pidfd_open, process->pid, 0);
    double deadline = limits.deadline;
    while (!process_has_ended(process) && run->outcome == OUTCOME_PASSED) {
        poll(&(struct pollfd){end, POLLIN}, 1, PROCESS_OUTPUT_MS);
        process_read_errors(process, &run->output);
        process_read_printed(process, &run->printed);
        run->outcome = limits_check(&limits, process->pid);
        if (target->deadline && clock_now() > target->deadline) /* a budget goes by the clock */
            run->outcome = OUTCOME_TIMEOUT;
    }
    run->seconds += limits.deadline - deadline; /* its start, for now */
    run->busy_until = limits.busy_until;
    process_read_printed(process, &run->printed);
    run->status = process_end(process, &run->output);
    bool was_killed = WIFSIGNALED(run->status) && WTERMSIG(run->status) == SIGKILL;
    if (run->outcome == OUTCOME_TIMEOUT && !was_killed)
        run->outcome = OUTCOME_PASSED;
}

/* Sanitizers write to files, where neither a flood nor a closed descriptor can lose the report. */
static struct error *collect_logs(const char *folder, bytes_t *output)
{
    AUTO(strings_free) strings_t names = {0};
    AUTO_VEC bytes_t log = {0};
    TRY(folder_create(folder)); /* the target may have removed it */
    TRY(folder_list(folder, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(folder, *name);
        log.count = 0;
        struct error *error = file_read(path, MAX_LOG_SIZE, &log);
        unlink(path);
        if (error_is_shortage(error))
            return error;
        error_destroy(error);
        if (output->count && *vec_last(output) != '\n')
            vec_push(output, '\n');
        vec_append(output, log.items, log.count);
    }
    return NULL;
}

/* On a full disk a sanitizer's report is lost, and what remains looks like a clean refusal. */
static struct error *check_room(const char *folder)
{
    static const char page[AGENT_PAGE];
    AUTO_FREE char *path = path_join(folder, "room");
    struct error *error = file_write(path, page, sizeof page);
    unlink(path);
    return error_wrap(error, "a sanitizer's report may have been lost");
}

static int exit_code(const struct run *run)
{
    return WIFEXITED(run->status) ? WEXITSTATUS(run->status) : 0;
}

/* A shell passes on the signal that killed its command as an exit status. */
static int fatal_signal(const struct target *target, const struct run *run)
{
    if (WIFSIGNALED(run->status))
        return WTERMSIG(run->status);
    int signal = ending_shell_signal(exit_code(run));
    return ending_is_fault(signal) && target->is_wrapper ? signal : 0;
}

/* What a run under ptrace showed. */
struct second_look {
    enum sighting sighting;
    int status;
};

static struct error *find_stack(const struct plain_spec *spec, const struct run_request *request,
                                struct crash *crash, struct second_look *ret)
{
    struct process process;
    TRY(start(spec, request, true, &process));
    ret->sighting = debugger_find_stack(
        &process, limits_begin(request->timeout, spec->target->options.memory_limit),
        spec->target->program, crash);
    ret->status = process_end(&process, NULL);
    AUTO_VEC bytes_t unused = {0};
    return collect_logs(spec->log_folder, &unused);
}

/* These runtimes print their failure, and exit with a status of their own. Their test harnesses
 * print it on standard output. */
static bool read_exit(struct program *program, struct run *run)
{
    switch (exit_code(run)) {
    case RUST_PANIC_STATUS:
        return rust_read(&run->output, program, &run->crash) ||
               rust_read(&run->printed, program, &run->crash);
    case GO_PANIC_STATUS:
        return go_parse(&run->output, program, &run->crash) ||
               go_parse(&run->printed, program, &run->crash);
    case GO_TEST_STATUS:
        return go_parse_test(&run->printed, program, &run->crash);
    default:
        return false;
    }
}

static void finish_crash(struct program *program, struct run *run)
{
    struct crash *crash = &run->crash;
    sanitizer_explain_abort(&run->output, crash);
    /* Go aborts under libFuzzer, or as debug.SetTraceback() asks. */
    bool is_go = crash_is(crash, KIND_ABORT) && go_parse(&run->output, program, crash);
    if (!is_go && crash->signal && (crash_is(crash, KIND_PANIC) || crash_is(crash, KIND_ABORT)))
        rust_read(&run->output, program, crash);
    crash_finish(crash);
    run->outcome = crash_outcome(crash);
}

static void leave_unjudged(struct run *run, const char *reason)
{
    crash_clear(&run->crash);
    snprintf(run->crash.message, sizeof run->crash.message, "%s", reason);
    run->outcome = OUTCOME_ERROR;
}

/* Why a run that showed no crash has not passed either, or NULL. */
static const char *find_failure(const struct plain_spec *spec, const struct run *run)
{
    const struct target *target = spec->target;
    const char *failure = ending_sanitizer_failure(&run->output);
    int code = exit_code(run);
    if (failure || !code)
        return failure;
    if (code == RUST_PANIC_STATUS && build_may_have(target, RUNTIME_RUST))
        return "the target ended with the status of a Rust panic, but without its message";
    if (lines_mention(&run->printed, GO_TEST_FAILED))
        return "a Go test failed, but did not say where";
    if (lines_mention(&run->output, "WARNING: DATA RACE\n"))
        return "Go's race detector reported a race";
    if (target->is_libfuzzer && run->took_input)
        return "libFuzzer ended with a failure status, but without a report";
    if (target->is_wrapper && code == STATUS_TIMED_OUT)
        return "the wrapper ended with the status of its own time limit";
    if (target->is_wrapper && ending_shell_signal(code))
        return "the wrapper's command was ended by a signal";
    return build_may_have(target, RUNTIME_INTERPRETER)
               ? ending_script_failure(&run->output, spec->input->path)
               : NULL;
}

/* The run hints that a process under the target died of a fault. A run under ptrace decides. */
static struct error *look_for_signal(const struct plain_spec *spec,
                                     const struct run_request *request, struct run *run)
{
    int announced = ending_announced_signal(&run->output),
        negated = ending_negated_signal(exit_code(run)),
        signal = announced ?: negated ?: ending_shell_signal(exit_code(run));
    if (!ending_is_fault(signal))
        return NULL;
    struct second_look look;
    crash_set_signal(&run->crash, signal, false);
    TRY(find_stack(spec, request, &run->crash, &look));
    /* Without ptrace, only a wrapper's word is taken for a sign. */
    bool is_own_doing =
        look.status == run->status &&
        (!spec->target->is_wrapper || (look.sighting == SIGHTING_NONE && !announced));
    if (look.sighting == SIGHTING_SIGNAL)
        finish_crash(spec->target->program, run);
    else if (is_own_doing)
        crash_clear(&run->crash);
    else
        leave_unjudged(run, "a process that the target started seems to have died of a signal");
    return NULL;
}

/* Python exits after an uncaught exception, and a harness may exit or abort. Atheris may print it
 * on standard output. `run->crash` holds what else the run showed. */
static bool read_python(const struct plain_spec *spec, int signal, struct run *run)
{
    struct crash *crash = &run->crash;
    bool aborted = crash_is(crash, KIND_ABORT) || (!*crash->kind && signal == SIGABRT);
    bool exited =
        *crash->kind ? crash_is(crash, KIND_EXIT) : exit_code(run) == PYTHON_EXCEPTION_STATUS;
    if ((!aborted && !exited) || !build_may_have(spec->target, RUNTIME_INTERPRETER))
        return false;
    const bytes_t *text =
        lines_mention(&run->printed, ENDING_ATHERIS) ? &run->printed : &run->output;
    return ending_script_failure(text, spec->input->path) &&
           python_parse(text, aborted, spec->target->program, crash);
}

static struct error *read_ending(const struct plain_spec *spec, const struct run_request *request,
                                 struct run *run)
{
    struct crash *crash = &run->crash;
    struct program *program = spec->target->program;
    int signal = fatal_signal(spec->target, run);
    bool has_report = sanitizer_parse(&run->output, program, crash) || read_exit(program, run);
    if (!read_python(spec, signal, run) && !has_report) {
        if (!signal) {
            TRY(run->status ? check_room(spec->log_folder) : NULL);
            const char *failure = find_failure(spec, run);
            if (failure)
                leave_unjudged(run, failure);
            return failure ? NULL : look_for_signal(spec, request, run);
        }
        crash_set_signal(crash, signal, false);
    }
    if (crash->signal && !crash->frame_count)
        TRY(find_stack(spec, request, crash, &(struct second_look){0}));
    finish_crash(program, run);
    return NULL;
}

/* A sanitizer's finding stands, even if its report or the target's handler then broke a limit. */
static void read_stopped_run(struct program *program, struct run *run)
{
    if (sanitizer_parse(&run->output, program, &run->crash) &&
        outcome_is_bug(crash_outcome(&run->crash)))
        finish_crash(program, run);
    else
        crash_clear(&run->crash);
}

/* Under high ASLR entropy, older sanitizers now and then die or spin before they can report. */
static bool sanitizer_failed_to_start(const struct target *target, const struct run *run)
{
    if (!run->output.count)
        return target->has_sanitizer && WIFSIGNALED(run->status) &&
               WTERMSIG(run->status) == SIGSEGV;
    return lines_mention(&run->output, "DEADLYSIGNAL\nAddressSanitizer:DEADLYSIGNAL") &&
           !lines_mention(&run->output, "==ERROR: ");
}

static struct error *run_once(const struct plain_spec *spec, const struct run_request *request,
                              struct run *run)
{
    for (int tries = 0; tries < START_TRIES; tries++) {
        struct process process;
        run->outcome = OUTCOME_PASSED;
        run->output.count = run->printed.count = 0;
        TRY(start(spec, request, false, &process));
        supervise(spec->target, &process, request->timeout, run);
        run->took_input = input_file_was_taken(spec->input);
        run->report_start = run->output.count;
        TRY(collect_logs(spec->log_folder, &run->output));
        if (!sanitizer_failed_to_start(spec->target, run))
            break;
    }
    if (run->outcome == OUTCOME_PASSED)
        return read_ending(spec, request, run);
    read_stopped_run(spec->target->program, run);
    return NULL;
}

/* A sanitizer says so if it cannot open its log, and then exits. */
static bool may_have_lost_report(const struct target *target, const struct run *run)
{
    if (outcome_is_finding(run->outcome) || ending_sanitizer_failure(&run->output))
        return false;
    return exit_code(run) == SANITIZER_STATUS ||
           lines_mention(&run->output, "ERROR: Can't open file: ") ||
           (exit_code(run) == GO_PANIC_STATUS && build_may_have(target, RUNTIME_GO));
}

struct error *plain_run(const struct plain_spec *spec, const struct run_request *request,
                        struct run *run)
{
    TRY(run_once(spec, request, run));
    if (!may_have_lost_report(spec->target, run))
        return NULL;
    int status = run->status;
    struct plain_spec retry = *spec;
    retry.is_retry = true;
    crash_clear(&run->crash);
    TRY(run_once(&retry, request, run));
    bool has_report = outcome_is_finding(run->outcome) && run->outcome != OUTCOME_TIMEOUT;
    if (!has_report && run->status != status)
        leave_unjudged(run, "the run failed, and its report was lost");
    return NULL;
}
