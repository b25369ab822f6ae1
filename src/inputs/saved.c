#include "inputs/saved.h"

#include "base/file.h"

#include <fnmatch.h>

/* libFuzzer's names, after any -artifact_prefix; honggfuzz's; and those of AFL's kin. */
static const char CRASHES[] = "@(?(*[!a-z])@(crash|leak)-+([0-9a-f])|SIG*.PC.*|id[:_]*,sig[:_]*)",
                  LIMITS[] = "@(?(*[!a-z])@(timeout|oom)-+([0-9a-f])|SIGVTALRM.*)";

static bool matches(const char *pattern, const char *name)
{
    return !fnmatch(pattern, name, FNM_EXTMATCH);
}

static bool lies_in(const char *pattern, const char *path)
{
    size_t length = path_name(path) - path;
    while (length && path[length - 1] == '/')
        length--;
    AUTO_FREE char *folder = xformat("%.*s", (int)length, path);
    return matches(pattern, path_name(folder));
}

bool saved_as_finding(const char *path)
{
    const char *name = path_name(path);
    /* LibAFL names a solution by its hash. */
    return matches(CRASHES, name) || matches(LIMITS, name) ||
           lies_in("@(crashes|hangs)?(.*)", path) ||
           (lies_in("solutions", path) && matches("+([0-9a-f])", name));
}

bool saved_as_crash(const char *path)
{
    static const char WORD[] = "*[Cc][Rr][Aa][Ss][Hh]*";
    const char *name = path_name(path);
    return !matches(LIMITS, name) &&
           (matches(CRASHES, name) || matches(WORD, name) || lies_in(WORD, path));
}

bool saved_after_ending(const char *path)
{
    return matches(CRASHES, path_name(path)) && !matches(LIMITS, path_name(path));
}
