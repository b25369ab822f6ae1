#include "target/foreground.h"

#include "target/janitor.h"
#include "target/sandbox.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_RUN = 127, SIGNAL_BASE = 128 };

static struct error *run_bash(const char *line, const struct sandbox_entry *entry, int *ret)
{
    pid_t pid = fork();
    if (pid < 0)
        return error_os("cannot start a process");
    if (!pid) {
        signal(SIGXFSZ, SIG_DFL);
        prctl(PR_SET_PDEATHSIG, SIGHUP);
        if (sandbox_enter(entry))
            execlp("bash", "bash", "-c", line, NULL);
        perror("igor: cannot run bash");
        _exit(STATUS_NOT_RUN);
    }
    /* The keyboard's signals are meant for the debugger, which needs igor to go on supervising. */
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    int status = 0;
    waitpid(pid, &status, 0);
    *ret = WIFSIGNALED(status) ? SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    return NULL;
}

static struct error *run_confined(const char *line, struct confinement *confinement, int *ret)
{
    TRY(confinement_init(confinement));
    AUTO(sandbox_deinit) struct sandbox sandbox;
    sandbox_init(&sandbox, confinement, 0);
    struct sandbox_entry *entry;
    TRY(sandbox_entry_create(&sandbox, NULL, &entry));
    setenv("TMPDIR", sandbox.folder, true);
    struct error *error = run_bash(line, entry, ret);
    sandbox_entry_destroy(entry);
    return error;
}

struct error *foreground_run(const char *line, const char *folder, bool is_unconfined, int *ret)
{
    struct janitor *janitor;
    TRY(janitor_create(NULL, &janitor));
    struct confinement confinement = {is_unconfined, .folder = folder, .scratch = janitor->scratch};
    struct error *error = run_confined(line, &confinement, ret);
    confinement_deinit(&confinement);
    janitor_destroy(janitor);
    return error;
}
