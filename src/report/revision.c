#include "report/revision.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_SIZE = 4096 };

/* The first line that it prints, or NULL. */
static char *ask_git(const char *const *arguments)
{
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC))
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int failure = posix_spawnp(&pid, "git", &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char line[READ_SIZE] = "";
    bool has_answered = read(ends[0], line, sizeof line - 1) > 0;
    close(ends[0]);
    if (!failure)
        waitpid(pid, &status, 0);
    return has_answered && !status ? xmemdup(line, strcspn(line, "\n")) : NULL;
}

/* None of these commands writes the index, or runs a program that the repository names. */
char *revision_describe(const char *path)
{
    const char *name = path_name(path);
    AUTO_FREE char *folder = xformat("%.*s.", (int)(name - path), path),
                   *object = xformat("HEAD:./%s", name);
    AUTO_FREE char *committed =
        ask_git((const char *[]){"git", "-C", folder, "rev-parse", "--verify", object, NULL});
    if (!committed)
        return NULL;
    AUTO_FREE char *present = ask_git(
        (const char *[]){"git", "-C", folder, "hash-object", "--no-filters", "--", name, NULL});
    AUTO_FREE char *version = ask_git((const char *[]){"git", "-C", folder, "describe", "--tags",
                                                       "--always", "--abbrev=12", NULL});
    if (!present || !version)
        return NULL;
    return strcmp(present, committed) ? xformat("%s, with changes to %s", version, name)
                                      : TAKE(version);
}
