#include "inputs/oss_fuzz.h"

#include "base/file.h"
#include "target/process.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* Without the archive's folders, no name in it can lead out of `into`. */
static struct error *unzip(const char *archive, const char *into)
{
    enum { WARNED = 1 }; /* as of an empty archive */
    const char *const words[] = {"unzip", "-qq", "-j", "-o", archive, "-d", into, NULL};
    pid_t pid;
    int status = 0;
    errno = posix_spawnp(&pid, words[0], NULL, NULL, (char *const *)words, environ);
    if (errno || waitpid(pid, &status, 0) < 0)
        return error_os("cannot run unzip, to read %s", archive);
    if (WIFEXITED(status) && WEXITSTATUS(status) <= WARNED)
        return NULL;
    AUTO_FREE char *ending = process_describe_status(status);
    return error_create("cannot read %s: unzip ended with %s", archive, ending);
}

struct error *oss_fuzz_unpack_seeds(const char *binary, const char *into, strings_t *ret)
{
    AUTO_FREE char *archive = xformat("%s_seed_corpus.zip", binary);
    AUTO(strings_free) strings_t names = {0};
    if (!path_is_taken(archive))
        return NULL;
    folder_remove(into);
    TRY(folder_create(into) ?: unzip(archive, into) ?: folder_list(into, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(into, *name);
        if (!path_is_link(path))
            vec_push(ret, TAKE(path));
    }
    return NULL;
}

/* A project's checkout is /src/PROJECT there, and OSS-Fuzz builds it into build/out/PROJECT. */
void oss_fuzz_guess_sources(const char *build, strings_t *ret)
{
    AUTO_FREE char *copied = path_join(build, "src"), *here = getcwd(NULL, 0);
    if (folder_exists("/src") || !here)
        return;
    if (folder_exists(copied)) {
        vec_push(ret, xformat("/src=%s", copied));
        return;
    }
    vec_push(ret, xstrdup("/src=."));
    const char *const projects[] = {path_name(here), path_name(build)};
    for (size_t i = 0; i < COUNT_OF(projects); i++)
        if (*projects[i] && !strchr(projects[i], '=') && !folder_exists(projects[i]))
            vec_push(ret, xformat("/src/%s=.", projects[i]));
}
