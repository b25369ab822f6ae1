#include "target/process.h"

#include "agent/protocol.h"
#include "base/file.h"
#include "target/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AGENT_FD_COUNT = 3 };

static struct rlimit users_file_limit;

void process_raise_file_limit(void)
{
    if (!users_file_limit.rlim_max && !getrlimit(RLIMIT_NOFILE, &users_file_limit))
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){users_file_limit.rlim_max, users_file_limit.rlim_max});
}

/* The sources may themselves lie where the agent's descriptors go. */
static bool place_agent_fds(const int *fds)
{
    int moved[AGENT_FD_COUNT];
    for (int i = 0; i < AGENT_FD_COUNT; i++)
        moved[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, AGENT_LIBRARY_FD + AGENT_FD_COUNT);
    for (int i = 0; i < AGENT_FD_COUNT; i++)
        if (dup2(moved[i], AGENT_LIBRARY_FD + i) < 0)
            return false;
    return true;
}

/* Runs after vfork(), on igor's memory. Returns only on failure. */
static void become_target(const struct process_spec *spec, int errors, int printed,
                          const struct sandbox_entry *entry)
{
    setsid();
    *spec->watched = getpid();
    if (dup2(errors, STDERR_FILENO) < 0 ||
        dup2(open(spec->stdin_path ?: "/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0 ||
        dup2(printed >= 0 ? printed : open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO) < 0)
        return;
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    if (spec->agent_fds && !place_agent_fds(spec->agent_fds))
        return;
    /* Directly, since a sanitizer in igor itself would record these as igor's own. */
    const uint64_t default_action[4] = {0}, no_signals = 0;
    for (int signal = 1; signal < NSIG; signal++)
        syscall(SYS_rt_sigaction, signal, default_action, NULL, sizeof no_signals);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, NULL, sizeof no_signals);
    if (spec->fixed_layout)
        personality(personality(~0U) | ADDR_NO_RANDOMIZE);
    if (spec->under_ptrace)
        syscall(SYS_ptrace, PTRACE_TRACEME, 0, 0, 0);
    if (!sandbox_enter(entry))
        return;
    if (users_file_limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &users_file_limit);
    execve(spec->path, spec->arguments, spec->environment);
}

/* vfork(), since fork() would cost in step with igor's own memory. */
static pid_t spawn(const struct process_spec *spec, int errors, int printed,
                   const struct sandbox_entry *entry, volatile int *failure)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t pid = vfork();
    if (!pid) {
        become_target(spec, errors, printed, entry);
        *failure = errno;
        _exit(127);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    return pid;
}

struct error *process_start(const struct process_spec *spec, struct process *ret)
{
    AUTO_CLOSE int errors = -1, printed = -1;
    *ret = (struct process){0, -1, -1, spec->watched};
    TRY(output_open(&ret->errors, &errors));
    struct error *error = spec->keeps_stdout ? output_open(&ret->printed, &printed) : NULL;
    error = error ?: sandbox_entry_create(spec->sandbox, spec->used_files, &ret->entry);
    if (error) {
        process_end(ret, NULL);
        return error;
    }
    volatile int failure = 0;
    pid_t pid = spawn(spec, errors, printed, ret->entry, &failure);
    failure = pid < 0 ? errno : failure;
    ret->pid = MAX(pid, 0);
    if (!failure)
        return NULL;
    process_end(ret, NULL);
    errno = failure;
    return error_os("cannot start %s", spec->path);
}

void process_read_errors(struct process *process, bytes_t *output)
{
    output_read(&process->errors, output);
}

void process_read_printed(struct process *process, bytes_t *output)
{
    output_read(&process->printed, output);
}

bool process_has_ended(const struct process *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, process->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

int process_end(struct process *process, bytes_t *output)
{
    int status = 0;
    if (process->pid) {
        kill(-process->pid, SIGKILL);
        *process->watched = 0;
        while (waitpid(process->pid, &status, __WALL) > 0 && WIFSTOPPED(status))
            ;
        while (waitpid(-process->pid, NULL, __WALL) > 0) /* the orphans that igor adopted */
            ;
    }
    if (output)
        process_read_errors(process, output);
    file_close(&process->errors);
    file_close(&process->printed);
    sandbox_entry_destroy(TAKE(process->entry));
    process->pid = 0;
    return status;
}

static void read_proc(char *path, char *buffer, size_t size)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, buffer, size - 1);
    buffer[MAX(got, 0)] = '\0';
    free(path);
}

uint64_t process_memory(pid_t pid)
{
    char text[128], *resident;
    read_proc(xformat("/proc/%d/statm", pid), text, sizeof text);
    return strtoull(text, &resident, 10) ? strtoull(resident, NULL, 10) * AGENT_PAGE : 0;
}

uint64_t process_tree_memory(pid_t pid)
{
    char children[256];
    read_proc(xformat("/proc/%d/task/%d/children", pid, pid), children, sizeof children);
    uint64_t total = process_memory(pid);
    char *rest = children;
    for (long child; (child = strtol(rest, &rest, 10)) > 0 && *rest;)
        total += process_tree_memory((pid_t)child);
    return total;
}

char *process_describe_status(int status)
{
    if (!WIFSIGNALED(status))
        return xformat("exit status %d", WEXITSTATUS(status));
    const char *name = sigabbrev_np(WTERMSIG(status));
    return name ? xformat("signal SIG%s", name) : xformat("signal %d", WTERMSIG(status));
}
