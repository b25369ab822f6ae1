#include "run/janitor.h"

#include "agent/orphans.h"
#include "base/file.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static void keep_watch(const struct janitor *janitor, int lifeline)
{
    setsid();
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char byte;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        ;
    for (int i = 0; i < JANITOR_SLOTS; i++)
        if (janitor->groups[i] > 0)
            kill(-janitor->groups[i], SIGKILL);
    folder_remove(janitor->scratch);
    _exit(0);
}

static struct error *start(struct janitor *janitor)
{
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *pattern = path_join(parent && *parent ? parent : P_tmpdir, "igor-XXXXXX");
    if (!mkdtemp(pattern) || !(janitor->scratch = realpath(pattern, NULL)))
        return error_os("cannot create a scratch folder like %s (set TMPDIR to move it)", pattern);
    void *groups = mmap(NULL, JANITOR_SLOTS * sizeof(pid_t), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (groups == MAP_FAILED)
        return error_os("cannot map memory");
    janitor->groups = groups;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_os("cannot create a pipe");
    janitor->lifeline = ends[1];
    janitor->pid = fork();
    if (!janitor->pid)
        keep_watch(janitor, ends[0]);
    close(ends[0]);
    return janitor->pid < 0 ? error_os("cannot start a process") : NULL;
}

struct error *janitor_create(struct janitor **ret)
{
    /* Targets inherit this; thousands of core files would fill the disk. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct janitor *janitor = xcalloc(1, sizeof *janitor);
    janitor->lifeline = -1;
    struct error *error = start(janitor);
    if (error)
        janitor_destroy(janitor);
    else
        *ret = janitor;
    return error;
}

void janitor_destroy(struct janitor *janitor)
{
    if (!janitor)
        return;
    file_close(&janitor->lifeline);
    if (janitor->pid > 0) {
        waitpid(janitor->pid, NULL, 0);
        end_children();
    }
    if (janitor->scratch)
        folder_remove(janitor->scratch);
    if (janitor->groups)
        munmap((void *)janitor->groups, JANITOR_SLOTS * sizeof(pid_t));
    free(janitor->scratch);
    free(janitor);
}
