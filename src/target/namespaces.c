#include "target/namespaces.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The upper layer and the work folder of each overlay, on a tmpfs. */
static const char *const layers[NAMESPACES_OVERLAYS][2] = {
    {"0", "0-work"}, {"1", "1-work"}, {"2", "2-work"}, {"3", "3-work"}};

static char *overlay_options(const char *lower, const char *const layer[2])
{
    bytes_t out = {0};
    text_append(&out, "userxattr,upperdir=%s,workdir=%s,lowerdir=", layer[0], layer[1]);
    for (; *lower; lower++)
        text_append(&out, strchr(",:\\", *lower) ? "\\%c" : "%c", *lower);
    return text_finish(&out);
}

void namespaces_init(struct namespaces *namespaces, const char *folder, const char *scratch,
                     const char *input_file)
{
    *namespaces = (struct namespaces){xformat("%u %u 1", geteuid(), geteuid()),
                                      xformat("%u %u 1", getegid(), getegid()),
                                      folder,
                                      {scratch, input_file},
                                      {"/tmp", "/var/tmp", "/dev/shm", folder}};
    for (size_t i = 0; i < NAMESPACES_OVERLAYS; i++)
        namespaces->options[i] = overlay_options(namespaces->overlaid[i], layers[i]);
}

void namespaces_deinit(struct namespaces *namespaces)
{
    free(namespaces->user_map);
    free(namespaces->group_map);
    for (size_t i = 0; i < NAMESPACES_OVERLAYS; i++)
        free(namespaces->options[i]);
}

static bool write_setting(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && file_write_all(fd, text, strlen(text));
}

/* A folder that takes no overlay, as one with mounts below it, stays read-only. */
static bool mount_overlays(const struct namespaces *namespaces)
{
    const char *scratch = namespaces->writable[0];
    if (mount("tmpfs", scratch, "tmpfs", 0, NULL) || chdir(scratch))
        return false;
    for (size_t i = 0; i < NAMESPACES_OVERLAYS; i++)
        if (!mkdir(layers[i][0], ACCESSPERMS) && !mkdir(layers[i][1], S_IRWXU))
            mount("overlay", namespaces->overlaid[i], "overlay", 0, namespaces->options[i]);
    return !chdir(namespaces->folder);
}

bool namespaces_enter(const struct namespaces *namespaces)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC) ||
        !write_setting("/proc/self/setgroups", "deny") ||
        !write_setting("/proc/self/uid_map", namespaces->user_map) ||
        !write_setting("/proc/self/gid_map", namespaces->group_map))
        return false;
    const char *const *writable = namespaces->writable;
    int trees[COUNT_OF(namespaces->writable)];
    for (size_t i = 0; i < COUNT_OF(trees); i++)
        trees[i] = !i || writable[i] /* the first is always there */
                       ? open_tree(AT_FDCWD, writable[i], OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC)
                       : -1;
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE};
    if (mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &read_only, sizeof read_only) ||
        !mount_overlays(namespaces))
        return false;
    for (size_t i = 0; i < COUNT_OF(trees); i++)
        if (trees[i] >= 0 &&
            move_mount(trees[i], "", AT_FDCWD, writable[i], MOVE_MOUNT_F_EMPTY_PATH))
            return false;
    return trees[0] >= 0;
}

bool namespaces_are_possible(const struct namespaces *namespaces)
{
    pid_t pid = fork();
    if (!pid)
        _exit(!namespaces_enter(namespaces));
    int status = -1;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        ;
    return !status;
}
