#include "target/input_file.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MODE = S_IRUSR | S_IWUSR };

void input_file_init(struct input_file *file, const struct target *target, struct sandbox *sandbox)
{
    const struct target_options *options = &target->options;
    *file = (struct input_file){target, sandbox, .memory = -1};
    file->stem = options->input_file
                     ? xstrdup(options->input_file)
                     : xformat("%s/input%s", sandbox->folder, options->suffix ?: "");
    file->path = xstrdup(file->stem);
}

void input_file_free(struct input_file *file)
{
    file_close(&file->memory);
    free(file->stem);
    free(file->path);
}

void input_file_set_suffix(struct input_file *file, const char *suffix)
{
    const struct target_options *options = &file->target->options;
    if (target_reads_stdin(file->target))
        return;
    if (!suffix || options->suffix || options->input_file || strchr(suffix, '/') ||
        strlen(suffix) >= sizeof file->suffix)
        suffix = "";
    memmove(file->suffix, suffix, strlen(suffix) + 1);
    free(file->path);
    file->path = xformat("%s%s", file->stem, file->suffix);
}

/* Writing over the last input is much quicker than making a new file, unless the target has
 * replaced that file, linked it or changed its mode. */
static bool is_reusable(const char *path, struct stat *ret)
{
    return !lstat(path, ret) && ret->st_mode == (S_IFREG | MODE) && ret->st_nlink == 1;
}

static struct error *empty_folder(const char *folder, const char *kept)
{
    AUTO(strings_free) strings_t names = {0};
    struct stat status;
    /* The target may have removed the folder, or put a link in its place. */
    if (lstat(folder, &status) || !S_ISDIR(status.st_mode)) {
        unlink(folder);
        return folder_create(folder);
    }
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(folder, S_IRWXU);
    TRY(folder_list(folder, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(folder, *name);
        if (strcmp(path, kept) != 0 && unlink(path))
            folder_remove(path);
    }
    return NULL;
}

static struct error *store(const struct input_file *file, const bytes_t *input)
{
    struct stat old;
    bool is_reused = is_reusable(file->path, &old);
    bool may_be_longer = !is_reused || (size_t)old.st_size > input->count;
    if (!is_reused && unlink(file->path) && !file->target->options.input_file)
        folder_remove(file->path);
    AUTO_CLOSE int fd =
        open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, MODE);
    if (fd < 0 || !file_write_all(fd, input->items, input->count) ||
        (may_be_longer && ftruncate(fd, (off_t)input->count)))
        return error_os("cannot write %s", file->path);
    return NULL;
}

/* Standard input is opened for the target, so only its time of access tells that it was read or
 * mapped. A file in memory has that time, whatever TMPDIR is mounted with. */
static struct error *store_in_memory(struct input_file *file, const bytes_t *input)
{
    if (file->memory < 0 && (file->memory = memfd_create("input", MFD_CLOEXEC)) >= 0) {
        free(file->path);
        file->path = xformat("/proc/self/fd/%d", file->memory);
    }
    const struct timespec never_read[] = {{0}, {.tv_nsec = UTIME_OMIT}};
    if (file->memory < 0 || lseek(file->memory, 0, SEEK_SET) ||
        !file_write_all(file->memory, input->items, input->count) ||
        ftruncate(file->memory, (off_t)input->count) || fchmod(file->memory, MODE) ||
        futimens(file->memory, never_read))
        return error_os("cannot write the target's standard input");
    return NULL;
}

struct error *input_file_write(struct input_file *file, const bytes_t *input)
{
    sandbox_reset(file->sandbox);
    TRY(empty_folder(file->sandbox->folder, file->path));
    if (target_reads_stdin(file->target))
        return store_in_memory(file, input);
    TRY(store(file, input));
    file->watch = inotify_add_watch(file->target->watcher, file->path, IN_OPEN | IN_ONESHOT);
    return file->watch < 0 ? error_os("cannot watch %s with inotify", file->path) : NULL;
}

bool input_file_was_taken(struct input_file *file)
{
    struct stat status;
    if (target_reads_stdin(file->target))
        return !fstat(file->memory, &status) && status.st_atime;
    /* The first event ends the watch. So the workers can share a queue, and just drain it. */
    bool has_fired = inotify_rm_watch(file->target->watcher, file->watch) != 0;
    char events[1024];
    while (read(file->target->watcher, events, sizeof events) == sizeof events)
        ;
    return has_fired;
}
