#include "run/plain.h"

#include "base/file.h"
#include "base/text.h"
#include "crash/go.h"
#include "crash/rust.h"
#include "crash/sanitizer.h"
#include "run/debugger.h"
#include "run/run_limits.h"
#include "target/environment.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_TRIES = 8, MAX_LOG_SIZE = 4 << 20, SHELL_SIGNAL_BASE = 128 };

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
    environment_build(&(struct environment_spec){false, finds_leaks, target->may_return_null,
                                                 log_path, spec->input->folder,
                                                 .unwinds_fully = spec->unwinds_fully},
                      &environment);
    struct process_spec process = {target->path,
                                   arguments.items,
                                   environment.items,
                                   target_reads_stdin(target) ? spec->input->path : NULL,
                                   .keeps_stdout = !under_ptrace,
                                   .under_ptrace = under_ptrace,
                                   .watched = spec->watched,
                                   .used_files = under_ptrace ? NULL : target->used_files};
    return process_start(&process, ret);
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static void supervise(struct process *process, struct limits limits, struct run *run)
{
    AUTO_CLOSE int end = (int)syscall(SYS_pidfd_open, process->pid, 0);
    while (!has_ended(process->pid) && run->outcome == OUTCOME_PASSED) {
        poll(&(struct pollfd){end, POLLIN}, 1, PROCESS_OUTPUT_MS);
        process_read_errors(process, &run->output);
        process_read_printed(process, &run->printed);
        run->outcome = limits_check(&limits, process->pid);
    }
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

/* A shell passes on the signal that killed its command as an exit status. */
static int fatal_signal(const struct target *target, int status)
{
    if (WIFSIGNALED(status))
        return WTERMSIG(status);
    int signal = WEXITSTATUS(status) - SHELL_SIGNAL_BASE;
    bool is_fault = signal == SIGSEGV || signal == SIGABRT || signal == SIGFPE ||
                    signal == SIGILL || signal == SIGBUS;
    return is_fault && target->is_wrapper ? signal : 0;
}

static struct error *find_stack(const struct plain_spec *spec, const struct run_request *request,
                                struct crash *crash)
{
    struct process process;
    TRY(start(spec, request, true, &process));
    debugger_find_stack(&process,
                        limits_begin(request->timeout, spec->target->options.memory_limit),
                        spec->target->program, crash);
    process_end(&process, NULL);
    AUTO_VEC bytes_t unused = {0};
    return collect_logs(spec->log_folder, &unused);
}

/* These runtimes print their failure, and exit with a status of their own. */
static bool read_exit(struct program *program, struct run *run)
{
    int code = WIFEXITED(run->status) ? WEXITSTATUS(run->status) : 0;
    if (code == RUST_PANIC_STATUS)
        return rust_read(&run->output, program, &run->crash);
    return code == GO_PANIC_STATUS && go_parse(&run->output, program, &run->crash);
}

static struct error *read_crash(const struct plain_spec *spec, const struct run_request *request,
                                struct run *run)
{
    struct crash *crash = &run->crash;
    int signal = fatal_signal(spec->target, run->status);
    struct program *program = spec->target->program;
    if (!sanitizer_parse(&run->output, program, crash) && !read_exit(program, run)) {
        if (!signal)
            return run->status ? check_room(spec->log_folder) : NULL;
        crash_set_signal(crash, signal, false);
    }
    if (crash->signal && !crash->frame_count)
        TRY(find_stack(spec, request, crash));
    sanitizer_explain_abort(&run->output, crash);
    if (crash->signal && crash_is(crash, KIND_PANIC))
        rust_read(&run->output, program, crash);
    else if (crash_is(crash, KIND_ABORT)) /* under libFuzzer, or as debug.SetTraceback() asks */
        go_parse(&run->output, program, crash);
    crash_finish(crash);
    run->outcome = crash_is(crash, "timeout") ? OUTCOME_TIMEOUT : crash_outcome(crash);
    return NULL;
}

static bool has_printed(const struct run *run, const char *text)
{
    return memmem(run->output.items, run->output.count, text, strlen(text));
}

/* Under high ASLR entropy, older sanitizers now and then die or spin before they can report. */
static bool sanitizer_failed_to_start(const struct target *target, const struct run *run)
{
    if (!run->output.count)
        return target->has_sanitizer && WIFSIGNALED(run->status) &&
               WTERMSIG(run->status) == SIGSEGV;
    return has_printed(run, "DEADLYSIGNAL\nAddressSanitizer:DEADLYSIGNAL") &&
           !has_printed(run, "==ERROR: ");
}

struct error *plain_run(const struct plain_spec *spec, const struct run_request *request,
                        struct run *run)
{
    for (int tries = 0; tries < START_TRIES; tries++) {
        struct process process;
        run->outcome = OUTCOME_PASSED;
        run->output.count = run->printed.count = 0;
        TRY(start(spec, request, false, &process));
        supervise(&process, limits_begin(request->timeout, spec->target->options.memory_limit),
                  run);
        run->took_input = input_file_was_taken(spec->input);
        run->report_start = run->output.count;
        TRY(collect_logs(spec->log_folder, &run->output));
        if (!sanitizer_failed_to_start(spec->target, run))
            break;
    }
    return run->outcome == OUTCOME_PASSED ? read_crash(spec, request, run) : NULL;
}
