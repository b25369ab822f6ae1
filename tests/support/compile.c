#include "support/compile.h"

#include "base/file.h"
#include "base/hash.h"
#include "support/testing.h"

#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOURCES TEST_TARGETS "/runner"

static uint64_t hash_sources(uint64_t hash)
{
    AUTO(strings_free) strings_t names = {0};
    AUTO_VEC bytes_t content = {0};
    assert_ok(folder_list(SOURCES, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(SOURCES, *name);
        assert_ok(file_read(path, SIZE_MAX, &content));
        hash = hash_bytes(hash, content.items, content.count);
    }
    return hash;
}

static void run_shell(const char *command, char *folder)
{
    AUTO_FREE char *script = xformat("set -e; cd \"$1\"; DIR=$2; OUT=$2/target; %s", command);
    char *sources = SOURCES, *arguments[] = {"sh", "-c", script, "sh", sources, folder, NULL};
    pid_t pid;
    int status = -1;
    if (posix_spawn(&pid, "/bin/sh", NULL, NULL, arguments, environ) ||
        waitpid(pid, &status, 0) < 0 || status)
        fail_msg("failed: %s", command);
}

char *compile(const char *command)
{
    AUTO_FREE char *folder =
        xformat(TEST_CACHE "/%016" PRIx64, hash_sources(hash_text(0, command)));
    if (!folder_exists(folder)) {
        /* Tests run side by side, so a build appears whole or not at all. */
        AUTO_FREE char *partial = xformat("%s.%d", folder, getpid());
        assert_ok(folder_create(partial));
        run_shell(command, partial);
        if (rename(partial, folder))
            folder_remove(partial);
    }
    return path_join(folder, "target");
}
