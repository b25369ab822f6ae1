#include "run/plain.h"

#include "base/file.h"
#include "base/text.h"
#include "run/debugger.h"
#include "run/environment.h"
#include "run/run_limits.h"
#include "run/sanitizer.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_TRIES = 8, MAX_LOG_SIZE = 4 << 20, SHELL_SIGNAL_BASE = 128 };

static struct error *start(const struct plain_spec *spec, bool finds_leaks, bool under_ptrace,
                           struct process *ret)
{
    const struct target *target = spec->target;
    AUTO_FREE char *log_path = path_join(spec->log_folder, "report");
    AUTO(strings_free) strings_t arguments = {0};
    AUTO(strings_free) strings_t environment = {0};
    target_arguments(target, spec->input_path, &arguments);
    environment_build(&(struct environment_spec){false, finds_leaks, target->is_afl, log_path},
                      &environment);
    struct process_spec process = {target->path,
                                   arguments.items,
                                   environment.items,
                                   target->takes_path || target->is_libfuzzer ? NULL
                                                                              : spec->input_path,
                                   .under_ptrace = under_ptrace,
                                   .watched = spec->watched};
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
        run->outcome = limits_check(&limits, process->pid);
    }
    run->status = process_end(process, &run->output);
}

/* Sanitizers write to files, where neither a flood nor a closed descriptor can lose the report. */
static void collect_logs(const char *folder, bytes_t *output)
{
    AUTO(strings_free) strings_t names = {0};
    AUTO_VEC bytes_t log = {0};
    error_destroy(folder_list(folder, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(folder, *name);
        log.count = 0;
        error_destroy(file_read(path, MAX_LOG_SIZE, &log));
        if (output->count && *vec_last(output) != '\n')
            vec_push(output, '\n');
        vec_append(output, log.items, log.count);
        unlink(path);
    }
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

static struct error *find_stack(const struct plain_spec *spec, double timeout, struct crash *crash)
{
    struct process process;
    TRY(start(spec, false, true, &process));
    debugger_find_stack(&process, limits_begin(timeout, spec->target->options.memory_limit),
                        spec->target->program, crash);
    process_end(&process, NULL);
    AUTO_VEC bytes_t unused = {0};
    collect_logs(spec->log_folder, &unused);
    return NULL;
}

static struct error *read_crash(const struct plain_spec *spec, double timeout, struct run *run)
{
    struct crash *crash = &run->crash;
    int signal = fatal_signal(spec->target, run->status);
    if (!sanitizer_parse(&run->output, spec->target->program, crash)) {
        if (!signal)
            return NULL;
        crash_set_signal(crash, signal, false);
    }
    if (crash->signal && !crash->frame_count)
        TRY(find_stack(spec, timeout, crash));
    sanitizer_explain_abort(&run->output, crash);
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
        run->output.count = 0;
        TRY(start(spec, request->mode == RUN_LEAKS, false, &process));
        supervise(&process, limits_begin(request->timeout, spec->target->options.memory_limit),
                  run);
        collect_logs(spec->log_folder, &run->output);
        if (!sanitizer_failed_to_start(spec->target, run))
            break;
    }
    return run->outcome == OUTCOME_PASSED ? read_crash(spec, request->timeout, run) : NULL;
}
