#include "target/janitor.h"

#include "agent/orphans.h"
#include "base/file.h"
#include "target/process.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* With several builds there is a janitor for each. One borrows the file for all, and the last to go
 * ends the orphans. */
static unsigned janitor_count;
static bool is_borrowed;

static struct error *borrow(struct janitor *janitor, const char *path)
{
    struct stat status;
    if (!lstat(path, &status) && !S_ISREG(status.st_mode))
        return error_create("--input-file %s is not a regular file", path);
    janitor->shelf = xformat("%s.igor-saved", path);
    janitor->shelved = path_join(janitor->shelf, path_name(path));
    if (mkdir(janitor->shelf, S_IRWXU))
        return errno == EEXIST ? error_create("another igor is using %s. If none is, take your "
                                              "file back from %s and remove that folder",
                                              path, janitor->shelf)
                               : error_os("cannot write beside --input-file %s", path);
    if (rename(path, janitor->shelved) && errno != ENOENT) {
        struct error *error = error_os("cannot set %s aside", path);
        rmdir(janitor->shelf);
        return error;
    }
    janitor->borrowed = path;
    is_borrowed = true;
    return NULL;
}

static void give_back(const struct janitor *janitor)
{
    if (!janitor->borrowed || !folder_exists(janitor->shelf))
        return;
    if (rename(janitor->shelved, janitor->borrowed) && errno == ENOENT)
        unlink(janitor->borrowed);
    rmdir(janitor->shelf);
}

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
    give_back(janitor);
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

struct error *janitor_create(const char *borrowed, struct janitor **ret)
{
    /* Targets inherit this; thousands of core files would fill the disk. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    process_raise_file_limit();
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct janitor *janitor = xcalloc(1, sizeof *janitor);
    janitor->lifeline = -1;
    janitor_count++;
    struct error *error =
        (borrowed && !is_borrowed ? borrow(janitor, borrowed) : NULL) ?: start(janitor);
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
    int status = -1;
    if (janitor->pid > 0)
        waitpid(janitor->pid, &status, 0);
    if (!--janitor_count)
        end_children();
    is_borrowed &= !janitor->borrowed;
    if (status)
        give_back(janitor);
    free(janitor->shelf);
    free(janitor->shelved);
    if (janitor->scratch)
        folder_remove(janitor->scratch);
    if (janitor->groups)
        munmap((void *)janitor->groups, JANITOR_SLOTS * sizeof(pid_t));
    free(janitor->scratch);
    free(janitor);
}
