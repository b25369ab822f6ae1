#include "inputs/own_files.h"

#include "base/file.h"
#include "inputs/findings.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

bool own_files_are_in(const char *folder)
{
    AUTO_FREE char *store = path_join(folder, "igor.db"), *marker = path_join(folder, PARTS_MARKER);
    return !access(store, F_OK) || !access(marker, F_OK);
}

static bool is_own_entry(const char *path)
{
    /* A store's name may go on, as that of its journal does. */
    static const char *const patterns[] = {
        "igor.db*", "shard-*-of-*.db*", "report.html", "groups", "side",
        "parts",    "patches",          "harnesses"};
    const char *name = path_name(path);
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], name, 0)) {
            AUTO_FREE char *folder = xformat("%.*s.", (int)(name - path), path);
            return own_files_are_in(folder);
        }
    return false;
}

static bool leads_into_own_entry(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    for (char *slash; real && (slash = strrchr(real, '/')); *slash = '\0')
        if (is_own_entry(real))
            return true;
    return false;
}

bool own_files_include(const char *path)
{
    struct stat status;
    return is_own_entry(path) ||
           (!lstat(path, &status) && S_ISLNK(status.st_mode) && leads_into_own_entry(path));
}

bool own_files_fill(const char *folder)
{
    AUTO_FREE char *real = realpath(folder, NULL);
    return real && strcmp(path_name(real), "side") != 0 && leads_into_own_entry(real);
}
