#include "fix/job.h"

#include "agent/orphans.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "target/landlock.h"
#include "target/output.h"
#include "target/process.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POLL_MS = 10, GRACE_SECONDS = 2, KEPT_LINES = 20, KEPT_BYTES = 4000, CANNOT_RUN = 127 };

static pid_t janitor_pid;

static bool is_janitor(long pid)
{
    return pid == janitor_pid;
}

/* Returns only on failure. */
static void become(const struct janitor *janitor, const struct job *job, int errors)
{
    setsid();
    janitor->groups[0] = getpid();
    signal(SIGXFSZ, SIG_DFL);
    int input = open(job->input ?: "/dev/null", O_RDONLY),
        output = job->output ? creat(job->output, S_IRUSR | S_IWUSR) : errors;
    if (dup2(errors, STDERR_FILENO) < 0 || dup2(input, STDIN_FILENO) < 0 ||
        dup2(output, STDOUT_FILENO) < 0 || chdir(job->folder) || setenv("PWD", job->folder, true))
        return;
    for (const char *const *variable = job->variables; variable && *variable; variable++)
        putenv((char *)*variable);
    if (job->protected && !landlock_protect(landlock_version(), job->protected, janitor->scratch))
        return;
    closefrom(STDERR_FILENO + 1);
    execvp(job->arguments[0], (char *const *)job->arguments);
}

/* Tells whether the process has ended. */
static bool wait_for(struct process *process, double seconds, bool is_interruptible,
                     bytes_t *errors)
{
    for (double start = clock_now(); !process_has_ended(process);) {
        if ((seconds && clock_now() - start > seconds) || (is_interruptible && interrupt_signal()))
            return false;
        poll(&(struct pollfd){process->errors, POLLIN}, 1, POLL_MS);
        process_read_errors(process, errors);
    }
    return true;
}

static char *last_lines(bytes_t *text)
{
    size_t end = text->count;
    while (end && text->items[end - 1] == '\n')
        end--;
    size_t start = end;
    for (int lines = 0; start && end - start < KEPT_BYTES; start--) {
        uint8_t *byte = &text->items[start - 1];
        if (*byte == '\n' && ++lines == KEPT_LINES)
            break;
        *byte = *byte ?: ' ';
    }
    return end ? xmemdup(text->items + start, end - start) : xstrdup("");
}

struct error *job_run(const struct janitor *janitor, const struct job *job, struct job_result *ret)
{
    TRY(interrupt_check());
    struct process process = {.printed = -1, .watched = &janitor->groups[0]};
    AUTO_CLOSE int theirs = -1;
    TRY(output_open(&process.errors, &theirs));
    process.pid = fork();
    if (!process.pid) {
        become(janitor, job, theirs);
        dprintf(STDERR_FILENO, "cannot start %s: %m\n", job->arguments[0]);
        _exit(CANNOT_RUN);
    }
    if (process.pid < 0) {
        file_close(&process.errors);
        return error_os("cannot start %s", job->arguments[0]);
    }
    file_close(&theirs);
    AUTO_VEC bytes_t errors = {0};
    ret->timed_out = !wait_for(&process, job->timeout, true, &errors);
    if (ret->timed_out) {
        /* So that make removes a half-written file, and another igor clears up. */
        kill(-process.pid, SIGTERM);
        wait_for(&process, GRACE_SECONDS, false, &errors);
    }
    ret->status = process_end(&process, &errors);
    janitor_pid = janitor->pid;
    end_children_but(is_janitor);
    ret->errors = last_lines(&errors);
    return interrupt_check();
}

void job_result_free(struct job_result *result)
{
    free(result->errors);
}

char *job_describe_failure(const struct job *job, const struct job_result *result)
{
    if (!result->timed_out && !result->status)
        return NULL;
    AUTO_FREE char *detail =
        result->timed_out ? text_duration(job->timeout) : process_describe_status(result->status);
    return xformat(result->timed_out ? "did not end within %s (see --build-timeout)"
                                     : "failed with %s",
                   detail);
}
