#include "watch/changes.h"

#include "base/file.h"
#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>

void changes_free(struct changes *changes)
{
    map_free(&changes->seen);
    map_free(&changes->taken);
}

static uint64_t stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return 1;
    const uint64_t fields[] = {status.st_ino, status.st_size, status.st_ctim.tv_sec,
                               status.st_ctim.tv_nsec};
    return hash_bytes(0, fields, sizeof fields);
}

/* The kernel refuses a lease on such a file. Of another user's file it tells nothing, and a network
 * file system may refuse every lease. */
static bool is_open_for_writing(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct statfs system;
    if (fstatfs(fd, &system) || system.f_type == NFS_SUPER_MAGIC ||
        system.f_type == SMB2_SUPER_MAGIC || system.f_type == CIFS_SUPER_MAGIC)
        return false;
    fcntl(fd, F_SETSIG, SIGURG); /* harmless, should a writer come meanwhile */
    return fcntl(fd, F_SETLEASE, F_RDLCK) && errno == EAGAIN;
}

bool changes_glance(struct changes *changes, const char *path)
{
    uint64_t *seen = map_at(&changes->seen, hash_text(0, path)), before = *seen;
    *seen = stamp_of(path);
    return *seen != before;
}

enum change changes_look(struct changes *changes, const char *path)
{
    uint64_t key = hash_text(0, path);
    bool has_moved = changes_glance(changes, path);
    if (map_get(&changes->seen, key) == map_get(&changes->taken, key))
        return CHANGE_NONE;
    return has_moved || is_open_for_writing(path) ? CHANGE_UNDER_WAY : CHANGE_READY;
}

void changes_take(struct changes *changes, const char *path)
{
    uint64_t key = hash_text(0, path);
    *map_at(&changes->taken, key) = map_get(&changes->seen, key);
}
