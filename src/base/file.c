#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define OWN_MARK "user.igor"

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void file_close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
    *stream = NULL;
}

struct error *file_read(const char *path, size_t limit, bytes_t *ret)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return error_os("cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_create("%s is not a regular file", path);
    size_t size = status.st_size;
    if (size > limit)
        return error_create("%s has %zu bytes, over the limit of %zu MiB", path, size, limit >> 20);
    vec_reserve(ret, size);
    for (ret->count = 0; ret->count < size;) {
        ssize_t got = read(fd, ret->items + ret->count, size - ret->count);
        if (got < 0)
            return error_os("cannot read %s", path);
        if (!got)
            break;
        ret->count += got;
    }
    return NULL;
}

bool file_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

static char *describe_version(const struct stat *status)
{
    return xformat("%ld %ld.%09ld", status->st_size, status->st_mtim.tv_sec,
                   status->st_mtim.tv_nsec);
}

void file_mark_own(FILE *stream)
{
    struct stat status;
    if (fflush(stream) || fstat(fileno(stream), &status))
        return;
    AUTO_FREE char *version = describe_version(&status);
    fsetxattr(fileno(stream), OWN_MARK, version, strlen(version), 0);
}

bool file_is_own(const char *path)
{
    struct stat status;
    char mark[64] = {0};
    if (lstat(path, &status) || lgetxattr(path, OWN_MARK, mark, sizeof mark - 1) < 0)
        return false;
    AUTO_FREE char *version = describe_version(&status);
    return !strcmp(mark, version);
}

struct error *file_check_replaceable(const char *path)
{
    if (!path_is_taken(path) || file_is_own(path))
        return NULL;
    return error_create("%s is in the way, and igor replaces only what it knows that it wrote. "
                        "Move it, or choose another place for the output",
                        path);
}

struct error *file_print(const char *path, struct error *(*print)(FILE *out, void *context),
                         void *context)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    /* Not named after the file, whose name may already be as long as names get. */
    AUTO_FREE char *partial =
        xformat("%.*s.igor-%d-%ld", (int)(path_name(path) - path), path, gettid(), now.tv_nsec);
    FILE *out = fopen(partial, "wxe");
    if (!out)
        return error_os("cannot write %s", path);
    struct error *error = print(out, context);
    file_mark_own(out);
    bool failed = ferror(out);
    failed |= fclose(out) != 0;
    if (!error && (failed || rename(partial, path)))
        error = error_os("cannot write %s", path);
    if (error)
        unlink(partial);
    return error;
}

static struct error *print_bytes(FILE *out, void *context)
{
    const bytes_t *bytes = context;
    if (bytes->count)
        fwrite(bytes->items, 1, bytes->count, out);
    return NULL;
}

struct error *file_write(const char *path, const void *data, size_t size)
{
    return file_print(path, print_bytes, &(bytes_t){.items = (uint8_t *)data, .count = size});
}

double file_time(const char *path)
{
    struct stat status;
    return stat(path, &status)
               ? 0
               : MAX((double)status.st_mtim.tv_sec, 1) + (double)status.st_mtim.tv_nsec / 1e9;
}

struct error *folder_create(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (slash && slash != path && access(path, F_OK)) {
        AUTO_FREE char *parent = xmemdup(path, slash - path);
        TRY(folder_create(parent));
    }
    if (mkdir(path, 0777) && !(errno == EEXIST && folder_exists(path)))
        return error_os("cannot create the folder %s", path);
    return NULL;
}

struct error *folder_list(const char *path, strings_t *ret)
{
    DIR *folder = opendir(path);
    if (!folder)
        return error_os("cannot list %s", path);
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            vec_push(ret, xstrdup(entry->d_name));
    closedir(folder);
    vec_sort(ret, compare_strings);
    return NULL;
}

void folder_remove(const char *path)
{
    /* A target may have taken the owner's rights from a folder that it made. */
    if (!remove(path) || (errno != ENOTEMPTY && errno != EEXIST))
        return;
    AUTO(strings_free) strings_t names = {0};
    chmod(path, S_IRWXU);
    error_destroy(folder_list(path, &names));
    vec_each (name, &names) {
        AUTO_FREE char *entry = path_join(path, *name);
        folder_remove(entry);
    }
    rmdir(path);
}

bool folder_exists(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool path_is_taken(const char *path)
{
    struct stat status;
    return !lstat(path, &status);
}

bool path_is_link(const char *path)
{
    struct stat status;
    return !lstat(path, &status) && S_ISLNK(status.st_mode);
}

char *path_join(const char *folder, const char *name)
{
    size_t length = strlen(folder);
    return xformat("%s%s%s", folder, length && folder[length - 1] != '/' ? "/" : "", name);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
