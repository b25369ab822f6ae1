#include "target/landlock.h"

#include "base/file.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Debian 12's header ends at version 2. */
struct ruleset {
    uint64_t files, network, scopes;
};

enum {
    REFER = 1 << 13,
    TRUNCATE = 1 << 14,
    CONNECT_TO_SOCKET = 1 << 16,
    BIND_AND_CONNECT_TCP = 1 << 0 | 1 << 1,
    ABSTRACT_SOCKETS_AND_SIGNALS = 1 << 0 | 1 << 1,
    MAKE_DEVICE = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK,
    CHANGE = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
             LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
             LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
             LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM | MAKE_DEVICE,
};

/* The first version that knows each. Version 1 forbids all moves between folders, so it is not
 * used. */
enum { WITH_REFER = 2, WITH_TRUNCATE = 3, WITH_TCP = 4, WITH_SCOPES = 6, WITH_SOCKETS = 9 };

static const char *const devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                      "/dev/urandom", "/dev/tty",  NULL};

int landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return version < WITH_REFER ? 0 : (int)version;
}

bool landlock_stops_signals(int version)
{
    return version >= WITH_SCOPES;
}

bool landlock_allows(const char *device)
{
    for (const char *const *allowed = devices; *allowed; allowed++)
        if (!strcmp(*allowed, device))
            return true;
    return false;
}

static bool allow(int ruleset, const char *const *paths, uint64_t handled)
{
    bool is_allowed = true;
    for (; *paths && is_allowed; paths++) {
        struct stat status;
        int fd = open(*paths, O_PATH | O_CLOEXEC);
        if (fd < 0 || fstat(fd, &status))
            continue;
        uint64_t rights = S_ISDIR(status.st_mode) ? ~(uint64_t)MAKE_DEVICE
                                                  : LANDLOCK_ACCESS_FS_WRITE_FILE | TRUNCATE;
        is_allowed = !syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH,
                              &(struct landlock_path_beneath_attr){rights & handled, fd}, 0);
        close(fd);
    }
    return is_allowed;
}

static bool restrict_self(int ruleset)
{
    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !syscall(SYS_landlock_restrict_self, ruleset, 0);
}

bool landlock_enter(int version, const char *const *writable)
{
    uint64_t files = CHANGE | REFER | (version >= WITH_TRUNCATE ? TRUNCATE : 0) |
                     (version >= WITH_SOCKETS ? CONNECT_TO_SOCKET : 0);
    struct ruleset handled = {writable ? files : 0, version >= WITH_TCP ? BIND_AND_CONNECT_TCP : 0,
                              version >= WITH_SCOPES ? ABSTRACT_SOCKETS_AND_SIGNALS : 0};
    if (!version || !(handled.files | handled.network))
        return true;
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    return ruleset >= 0 &&
           (!writable || (allow(ruleset, writable, files) && allow(ruleset, devices, files))) &&
           restrict_self(ruleset);
}

/* A link is passed over: where it leads is allowed by that place's own name, or not at all. */
static void allow_siblings(int ruleset, const char *path, uint64_t handled)
{
    AUTO_FREE char *parent = xmemdup(path, path_name(path) - path);
    AUTO(strings_free) strings_t names = {0};
    error_destroy(folder_list(parent, &names));
    vec_each (name, &names) {
        AUTO_FREE char *sibling = path_join(parent, *name);
        if (strcmp(sibling, path) != 0 && !path_is_link(sibling))
            allow(ruleset, (const char *[]){sibling, NULL}, handled);
    }
}

bool landlock_protect(int version, const char *folder, const char *exception)
{
    if (!version)
        return true;
    struct ruleset handled = {CHANGE | REFER | (version >= WITH_TRUNCATE ? TRUNCATE : 0)};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return false;
    AUTO_FREE char *path = xstrdup(folder);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
        allow_siblings(ruleset, path, handled.files);
    return allow(ruleset, (const char *[]){exception, NULL}, handled.files) &&
           restrict_self(ruleset);
}
