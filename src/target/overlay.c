#include "target/overlay.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 /* as in the kernel */, ENTRY_COST = 16 << 10 };
static const uint64_t MAX_COPIED = 2UL << 30;

void overlay_reset(struct overlay *overlay)
{
    if (overlay->has_changes)
        folder_remove(overlay->upper);
    map_free(&overlay->hidden);
    map_free(&overlay->stand_ins);
    *overlay = (struct overlay){overlay->upper, overlay->scratch};
}

static bool is_within(const char *path, const char *folder)
{
    return text_starts(path, folder) && strchr("/", path[strlen(folder)]);
}

static bool is_hidden(const struct overlay *overlay, const char *path)
{
    for (size_t length = strlen(path); length && overlay->hidden.count; length--)
        if (strchr("/", path[length]) && map_find(&overlay->hidden, hash_bytes(0, path, length)))
            return true;
    return false;
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    return lstat(*path ? path : "/", &status) ? 0 : status.st_mode;
}

static int join(char ret[PATH_MAX], const char *first, const char *second)
{
    return snprintf(ret, PATH_MAX, "%s%s", first, second) < PATH_MAX ? 0 : ENAMETOOLONG;
}

/* Fills in the rest of `file` from its path, which is empty for the root. */
static int locate(const struct overlay *overlay, struct overlay_file *file)
{
    const char *path = file->path;
    file->layer = text_starts(path, overlay->scratch)                   ? LAYER_SCRATCH
                  : is_within(path, "/proc") || is_within(path, "/sys") ? LAYER_KERNEL
                                                                        : LAYER_LOWER;
    file->mode = mode_of(path);
    if (file->layer != LAYER_LOWER || !overlay->has_changes)
        return join(file->real, *path ? path : "/", "");
    if (join(file->real, overlay->upper, path))
        return ENAMETOOLONG;
    mode_t upper = map_get(&overlay->stand_ins, hash_text(0, path)) ? 0 : mode_of(file->real);
    bool hidden = is_hidden(overlay, path);
    if (!upper && !hidden)
        return join(file->real, *path ? path : "/", "");
    file->layer = !hidden && S_ISDIR(upper) && S_ISDIR(file->mode) ? LAYER_BOTH : LAYER_UPPER;
    file->mode = upper;
    return 0;
}

struct walk {
    const struct overlay *overlay;
    pid_t pid;
    struct overlay_file *file; /* as far as it has come */
    char *rest;
    unsigned links;
};

/* The kernel names a pipe "pipe:[7]", and a file that has lost its name "/a (deleted)". */
static bool names_a_file(const char *link)
{
    return *link == '/' && mode_of(link);
}

/* Goes on from where the link at hand leads. Tells in *ret whether it could. */
static int follow_link(struct walk *walk, bool *ret)
{
    struct overlay_file *file = walk->file;
    char link[PATH_MAX] = {0};
    if (readlink(file->real, link, sizeof link - 1) < 0)
        return errno;
    *ret = !is_within(file->path, "/proc") || !strpbrk(link, ":(") || names_a_file(link);
    if (!*ret)
        return 0;
    if (!strcmp(file->path, "/proc/self") || !strcmp(file->path, "/proc/thread-self"))
        snprintf(link, sizeof link, "%d", walk->pid);
    bool is_upper = is_within(link, walk->overlay->upper);
    file->is_diverted |= is_upper;
    AUTO_FREE char *rest = walk->rest;
    walk->rest = xformat("%s%s", link + (is_upper ? strlen(walk->overlay->upper) : 0), rest);
    *(*link == '/' ? file->path : strrchr(file->path, '/')) = '\0';
    return ++walk->links > MAX_LINKS ? ELOOP : 0;
}

/* Moves the next name from the rest of the path to the file's. */
static int take_name(struct walk *walk)
{
    char *path = walk->file->path, *name = walk->rest + strspn(walk->rest, "/");
    size_t length = strcspn(name, "/"), used = strlen(path);
    bool is_dots = length <= 2 && strspn(name, ".") == length;
    if (is_dots && length == 2 && used)
        *strrchr(path, '/') = '\0';
    if (!is_dots && snprintf(path + used, PATH_MAX - used, "/%.*s", (int)length, name) >=
                        (int)(PATH_MAX - used))
        return ENAMETOOLONG;
    memmove(walk->rest, name + length, strlen(name + length) + 1);
    return locate(walk->overlay, walk->file);
}

static int walk_on(struct walk *walk, bool follows_link)
{
    struct overlay_file *file = walk->file;
    for (bool goes_on = true; goes_on;) {
        int failure = take_name(walk);
        if (failure)
            return failure;
        file->is_diverted |= file->layer == LAYER_UPPER;
        goes_on = walk->rest[strspn(walk->rest, "/")];
        if (S_ISLNK(file->mode) && (follows_link || *walk->rest))
            failure = follow_link(walk, &goes_on);
        else if (!S_ISDIR(file->mode) && (file->mode ? *walk->rest : goes_on))
            failure = file->mode ? ENOTDIR : ENOENT;
        if (failure)
            return failure;
    }
    return 0;
}

int overlay_find(const struct overlay *overlay, pid_t pid, const char *path, bool follows_link,
                 struct overlay_file *ret)
{
    /* A run that has entered an upper folder learns that folder's real path from getcwd(). */
    bool is_upper = is_within(path, overlay->upper);
    struct walk walk = {overlay, pid, ret, xstrdup(path + (is_upper ? strlen(overlay->upper) : 0))};
    *ret->path = '\0';
    ret->is_diverted = is_upper;
    int failure = walk_on(&walk, follows_link);
    free(walk.rest);
    ret->has_new_mode =
        !failure && ret->layer == LAYER_BOTH && (mode_of(ret->path) | S_IRWXU) != ret->mode;
    return failure;
}

/* igor must be able to fill it. */
static int copy_folder(const char *upper, mode_t mode)
{
    if (mkdir(upper, S_IRWXU))
        return errno == EEXIST ? 0 : errno;
    return chmod(upper, mode | S_IRWXU) ? errno : 0;
}

/* Makes an upper folder for each one above `path`. */
static int copy_parents(struct overlay *overlay, const char *path)
{
    overlay->has_changes = true;
    for (const char *end = path; *end; end = strchrnul(end + 1, '/')) {
        AUTO_FREE char *lower = xmemdup(path, end - path),
                       *upper = xformat("%s%s", overlay->upper, lower);
        int failure = copy_folder(upper, mode_of(lower));
        if (failure)
            return failure;
    }
    return 0;
}

static int copy_regular(const char *lower, const struct stat *status, off_t size, const char *upper)
{
    AUTO_CLOSE int to = open(upper, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    AUTO_CLOSE int from = size ? open(lower, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (to < 0)
        return errno;
    for (ssize_t sent = 1; size > 0 && sent; size -= sent)
        if ((sent = sendfile(to, from, NULL, size)) < 0)
            return errno;
    futimens(to, (struct timespec[]){status->st_atim, status->st_mtim});
    return fchmod(to, (status->st_mode & ACCESSPERMS) | S_IWUSR) ? errno : 0;
}

static int copy_link(const char *lower, const char *upper)
{
    char link[PATH_MAX] = {0};
    return readlink(lower, link, sizeof link - 1) < 0 || symlink(link, upper) ? errno : 0;
}

/* Copies one lower file, but nothing below it. */
static int copy_one(struct overlay *overlay, const char *path, enum overlay_copy how)
{
    AUTO_FREE char *upper = xformat("%s%s", overlay->upper, path);
    struct stat status;
    if (lstat(*path ? path : "/", &status))
        return errno;
    bool is_regular = S_ISREG(status.st_mode);
    off_t size = is_regular && how >= COPY_CONTENT ? status.st_size : 0;
    if ((overlay->copied += size + ENTRY_COST) > MAX_COPIED)
        return EDQUOT;
    if (S_ISDIR(status.st_mode))
        return copy_folder(upper, status.st_mode);
    if (S_ISLNK(status.st_mode))
        return copy_link(path, upper);
    *map_at(&overlay->stand_ins, hash_text(0, path)) = how == COPY_NAME || !is_regular;
    return copy_regular(path, &status, size, upper);
}

static int copy_entries(struct overlay *overlay, const char *folder, enum overlay_copy how)
{
    AUTO(strings_free) strings_t names = {0};
    AUTO_FREE struct overlay_file *entry = xcalloc(1, sizeof *entry);
    error_destroy(folder_list(*folder ? folder : "/", &names));
    int failure = 0;
    vec_each (name, &names) {
        AUTO_FREE char *path = xformat("%s/%s", folder, *name);
        failure = failure ?: join(entry->path, path, "") ?: locate(overlay, entry);
        if (!failure && entry->layer != LAYER_UPPER && entry->mode)
            failure = copy_one(overlay, path, how);
        if (!failure && how == COPY_TREE && entry->layer <= LAYER_BOTH && S_ISDIR(entry->mode))
            failure = copy_entries(overlay, path, how);
    }
    return failure;
}

int overlay_copy_up(struct overlay *overlay, struct overlay_file *file, enum overlay_copy how)
{
    if (file->layer > LAYER_UPPER)
        return 0;
    /* A call with two paths may have copied it already. */
    int failure = locate(overlay, file) ?: copy_parents(overlay, *file->path ? file->path : "/");
    if (file->layer != LAYER_UPPER && file->mode)
        failure = failure ?: copy_one(overlay, file->path, how);
    if (file->layer != LAYER_UPPER && S_ISDIR(file->mode) && (how == COPY_NAME || how == COPY_TREE))
        failure = failure ?: copy_entries(overlay, file->path, how);
    return failure ?: join(file->real, overlay->upper, file->path);
}

void overlay_hide(struct overlay *overlay, const struct overlay_file *file)
{
    if (file->layer > LAYER_UPPER)
        return;
    map_add(&overlay->hidden, hash_text(0, file->path));
    *map_at(&overlay->stand_ins, hash_text(0, file->path)) = false;
}
