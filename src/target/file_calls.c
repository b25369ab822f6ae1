/* A call that only reads the user's files, or stays in the scratch folder, goes on as it is. Any
 * other is made here instead, with the overlay's paths in place of the caller's. */
#include "base/file.h"
#include "base/text.h"
#include "target/held_call.h"
#include "target/landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, WRITING = O_ACCMODE | O_CREAT | O_TRUNC };

struct file_call {
    const struct held_call *held;
    enum syscall_kind kind;
    int flags;
    size_t count;
    bool is_by_descriptor;
    char paths[2][PATH_MAX + 32]; /* absolute, through /proc if they were relative */
    struct overlay_file files[2];
};

/* A page at a time, since the next may not be mapped. Sets errno if it fails. */
static bool read_text(const struct held_call *call, uint64_t address, char ret[PATH_MAX])
{
    for (size_t got = 0, size; got < PATH_MAX; got += size) {
        size = MIN(PAGE - (address + got) % PAGE, PATH_MAX - got);
        if (!held_call_read(call, address + got, ret + got, size))
            return false;
        if (memchr(ret + got, '\0', size))
            return true;
    }
    errno = ENAMETOOLONG;
    return false;
}

/* Returns an errno. */
static int read_path(struct file_call *call, size_t index)
{
    const struct held_call *held = call->held;
    struct syscall_path where = held->syscall->paths[index];
    char name[PATH_MAX] = "", *path = call->paths[index];
    uint64_t address = held->arguments[where.path];
    if (address && !read_text(held, address, name))
        return errno;
    int folder = where.folder ? (int)held->arguments[where.folder] : AT_FDCWD;
    if (!*name) {
        call->is_by_descriptor = !index && call->kind != SYSCALL_OPEN &&
                                 (call->flags & AT_EMPTY_PATH || (!address && folder >= 0));
        if (!call->is_by_descriptor)
            return address ? ENOENT : EFAULT;
    }
    if (*name == '/')
        snprintf(path, sizeof call->paths[0], "%s", name);
    else if (folder == AT_FDCWD)
        snprintf(path, sizeof call->paths[0], "/proc/%d/cwd/%s", held->pid, name);
    else
        snprintf(path, sizeof call->paths[0], "/proc/%d/fd/%d%s%s", held->pid, folder,
                 *name ? "/" : "", name);
    return 0;
}

static bool writes(const struct file_call *call)
{
    return call->kind == SYSCALL_OPEN ? call->flags & WRITING && !(call->flags & O_PATH)
                                      : call->kind > SYSCALL_OPEN;
}

static bool follows_link(const struct file_call *call, size_t index)
{
    if (call->kind == SYSCALL_OPEN)
        return !(call->flags & O_NOFOLLOW) && ~call->flags & (O_CREAT | O_EXCL);
    if (index || call->is_by_descriptor)
        return !index;
    return call->held->syscall->keeps_link ? call->flags & AT_SYMLINK_FOLLOW
                                           : !(call->flags & AT_SYMLINK_NOFOLLOW);
}

/* What a call's result owes to the user's file, where the call itself changes that file. */
static enum file_use use_in_place(const struct file_call *call, size_t index)
{
    if (call->kind == SYSCALL_OPEN && writes(call))
        return call->flags & O_RDWR && !(call->flags & O_TRUNC) ? USE_UPDATE : USE_WRITE;
    if (call->kind == SYSCALL_OPEN)
        return call->flags & O_PATH ? USE_LOOK : USE_READ;
    if (call->kind == SYSCALL_ENTER)
        return strcmp(call->held->syscall->name, "chdir") ? USE_READ : USE_LOOK;
    return call->kind == SYSCALL_LOOK || (call->kind == SYSCALL_LINK && !index) ? USE_LOOK
                                                                                : USE_WRITE;
}

/* The same where the overlay takes the change. */
static enum file_use use_overlaid(const struct file_call *call, size_t index)
{
    enum file_use use = use_in_place(call, index);
    if (use != USE_WRITE)
        return use == USE_UPDATE ? USE_READ : use;
    bool is_replaced = call->kind == SYSCALL_OPEN ? call->flags & O_TRUNC : index;
    return is_replaced || !call->files[index].mode ? USE_REPLACE : USE_LOOK;
}

static void note_use(const struct file_call *call, size_t index, struct used_files *used,
                     enum file_use use)
{
    const char *path = call->paths[index], *rest = path;
    char start[64], folder[PATH_MAX] = "";
    snprintf(start, sizeof start, "/proc/%d/", call->held->pid);
    if (!used || call->is_by_descriptor)
        return;
    if (text_starts(path, start)) {
        rest += strlen(start);
        rest = strchrnul(rest + (text_starts(rest, "fd/") ? strlen("fd/") : 0), '/');
        AUTO_FREE char *link = xmemdup(path, rest - path);
        if (readlink(link, folder, sizeof folder - 1) <= 0 || *folder != '/')
            return;
    }
    const char *upper = call->held->sandbox->overlay.upper;
    AUTO_FREE char *full =
        xformat("%s%s", folder + (text_starts(folder, upper) ? strlen(upper) : 0), rest);
    used_files_note(used, full, use);
}

static struct answer give_up(const struct file_call *call)
{
    sandbox_note(call->held->sandbox, OBSTACLE_FILES, "call %s() on %s", call->held->syscall->name,
                 call->files->path);
    return FAIL_WITH(EACCES);
}

/* A run may do to the overlay what the user could do to the file, and no more. */
static int check_rights(const struct file_call *call, size_t index)
{
    const struct overlay_file *file = &call->files[index];
    if (file->layer > LAYER_BOTH || (call->kind == SYSCALL_LINK && !index) ||
        call->kind == SYSCALL_CHANGE)
        return 0;
    AUTO_FREE char *parent =
        xformat("%.*s.", (int)(path_name(file->path) - file->path), file->path);
    const char *guarded = call->kind == SYSCALL_OPEN && file->mode ? file->path : parent;
    return eaccess(guarded, W_OK) && (errno == EACCES || errno == EROFS) ? errno : 0;
}

static enum overlay_copy copy_for(const struct file_call *call, size_t index)
{
    switch (call->kind) {
    case SYSCALL_OPEN:
        return !writes(call) ? COPY_NAME : call->flags & O_TRUNC ? COPY_EMPTY : COPY_CONTENT;
    case SYSCALL_REMOVE:
        return COPY_NAME;
    case SYSCALL_RENAME:
        return !index || call->held->arguments[5] & RENAME_EXCHANGE ? COPY_TREE : COPY_NAME;
    default:
        return COPY_CONTENT;
    }
}

static int prepare_change(struct file_call *call)
{
    struct overlay *overlay = &call->held->sandbox->overlay;
    const struct overlay_file *last = &call->files[call->count - 1];
    bool creates = call->kind == SYSCALL_CREATE || call->kind == SYSCALL_LINK ||
                   (call->kind == SYSCALL_OPEN && !(~call->flags & (O_CREAT | O_EXCL)));
    if (creates && last->mode)
        return EEXIST;
    bool may_be_new =
        call->kind == SYSCALL_OPEN ? call->flags & O_CREAT : call->kind == SYSCALL_CREATE;
    if (!may_be_new && !call->files->mode)
        return ENOENT;
    int failure = 0;
    for (size_t i = 0; i < call->count; i++)
        failure = failure ?: check_rights(call, i)
                             ?: overlay_copy_up(overlay, &call->files[i], copy_for(call, i));
    if (failure == EDQUOT || failure == ENOSPC || failure == EMFILE)
        sandbox_note(call->held->sandbox, OBSTACLE_REFUSAL, "change %s, which igor cannot copy",
                     call->files->path);
    return failure;
}

static struct answer open_in_its_place(const struct file_call *call)
{
    const struct held_call *held = call->held;
    const struct overlay_file *file = call->files;
    if (file->mode && !S_ISREG(file->mode) && !S_ISDIR(file->mode) && !S_ISLNK(file->mode))
        return give_up(call); /* the open could wait for ever */
    /* A descriptor with O_PATH cannot be handed over. */
    int flags = call->flags & O_PATH ? call->flags & O_DIRECTORY : call->flags;
    mode_t mode = held->arguments[(held->syscall->flags ?: 1) + 1];
    int fd = open(file->real, flags | O_NOFOLLOW | O_CLOEXEC, mode);
    return fd < 0 ? FAIL_WITH(errno)
                  : (struct answer){ANSWER_DESCRIPTOR, fd, call->flags & O_CLOEXEC};
}

static struct answer call_in_its_place(const struct file_call *call)
{
    const struct held_call *held = call->held;
    const struct syscall *row = held->syscall;
    uint64_t a[COUNT_OF(held->arguments)], address = held->arguments[row->subject];
    char memory[PATH_MAX];
    memcpy(a, held->arguments, sizeof a);
    AUTO_CLOSE int fd =
        row->paths->path ? -1 : open(call->files->real, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    for (size_t i = 0; i < call->count; i++) {
        a[row->paths[i].path] = (uintptr_t)call->files[i].real;
        a[row->paths[i].folder] = row->paths->path ? AT_FDCWD : fd;
    }
    bool is_filled = call->kind == SYSCALL_LOOK;
    if (address && !is_filled &&
        !(row->size ? held_call_read(held, address, memory, row->size)
                    : read_text(held, address, memory)))
        return FAIL_WITH(errno);
    if (address)
        a[row->subject] = (uintptr_t)memory;
    if (row->subject && is_filled && !row->size)
        a[row->subject + 1] = MIN((uint32_t)a[row->subject + 1], sizeof memory);
    long result = syscall(held->number, a[1], a[2], a[3], a[4], a[5]);
    if (result < 0 ||
        (address && is_filled && !held_call_write(held, address, memory, row->size ?: result)))
        return FAIL_WITH(errno);
    for (size_t i = 0; i < call->count; i++)
        if (call->kind == SYSCALL_REMOVE || call->kind == SYSCALL_RENAME)
            overlay_hide(&held->sandbox->overlay, &call->files[i]);
    return (struct answer){ANSWER_RESULT, result};
}

/* Writing to a device, a FIFO or a file of the kernel's leaves nothing to put in an overlay. */
static struct answer write_to_special(const struct file_call *call)
{
    const struct overlay_file *file = call->files;
    AUTO_FREE char *own = xformat("/proc/%d/fd/", call->held->pid);
    if (text_starts(file->path, own) || (call->kind == SYSCALL_OPEN && landlock_allows(file->path)))
        return GO_ON;
    if (!text_starts(file->path, "/proc/"))
        sandbox_note(call->held->sandbox, OBSTACLE_REFUSAL, "write to %s", file->path);
    return FAIL_WITH(EACCES);
}

static bool is_special(const struct file_call *call)
{
    const struct overlay_file *file = call->files;
    if (call->count == 2 && call->files[1].layer == LAYER_KERNEL)
        return true;
    if (file->layer == LAYER_KERNEL) /* a link can give a name to a file that has none */
        return call->kind != SYSCALL_LINK || !S_ISLNK(file->mode);
    return call->kind == SYSCALL_OPEN && file->layer == LAYER_LOWER && file->mode &&
           !S_ISREG(file->mode) && !S_ISDIR(file->mode) && !S_ISLNK(file->mode);
}

static struct answer overlay_call(struct file_call *call)
{
    struct overlay_file *file = call->files;
    bool is_diverted = call->kind == SYSCALL_LOOK && file->has_new_mode, is_scratch = true;
    for (size_t i = 0; i < call->count; i++) {
        is_diverted |= call->files[i].is_diverted;
        is_scratch &= call->files[i].layer == LAYER_SCRATCH;
    }
    bool lists = call->kind == SYSCALL_OPEN && file->layer == LAYER_BOTH;
    if (!is_diverted && (is_scratch || (!writes(call) && !lists)))
        return GO_ON;
    if (writes(call) && is_special(call))
        return write_to_special(call);
    if (!writes(call) && !file->mode)
        return FAIL_WITH(ENOENT);
    if (call->kind == SYSCALL_ENTER || !call->held->is_native)
        return give_up(call);
    int failure = writes(call) ? prepare_change(call)
                  : lists      ? overlay_copy_up(&call->held->sandbox->overlay, file, COPY_NAME)
                               : 0;
    if (failure)
        return FAIL_WITH(failure);
    return call->kind == SYSCALL_OPEN ? open_in_its_place(call) : call_in_its_place(call);
}

static struct answer answer_overlaid(struct file_call *call, struct used_files *used)
{
    const struct overlay *overlay = &call->held->sandbox->overlay;
    for (size_t i = 0; i < call->count; i++) {
        struct overlay_file *file = &call->files[i];
        int failure =
            overlay_find(overlay, call->held->pid, call->paths[i], follows_link(call, i), file);
        if (file->layer != LAYER_UPPER)
            note_use(call, i, used, use_overlaid(call, i));
        if (failure)
            return writes(call) || file->is_diverted ? FAIL_WITH(failure) : GO_ON;
    }
    return overlay_call(call);
}

struct answer file_calls_answer(const struct held_call *held, struct used_files *used,
                                bool overlays)
{
    const struct syscall *row = held->syscall;
    AUTO_FREE struct file_call *call = xrealloc(NULL, 1, sizeof *call);
    call->held = held;
    call->kind = row->kind;
    call->flags = row->kind == SYSCALL_OPEN && !row->flags ? O_WRONLY | O_CREAT | O_TRUNC
                                                           : (int)held->arguments[row->flags];
    call->count = row->paths[1].path ? 2 : 1;
    call->is_by_descriptor = false;
    *call->files->path = '\0';
    int failure = read_path(call, 0) ?: call->count == 2 ? read_path(call, 1) : 0;
    bool is_unreadable = failure == EPERM || failure == ENOSYS;
    if (is_unreadable && used)
        used_files_note_unseen(used);
    if (failure && (!overlays || !writes(call)))
        return GO_ON;
    if (failure)
        return is_unreadable ? give_up(call) : FAIL_WITH(failure);
    if (overlays && (writes(call) || held->sandbox->overlay.has_changes))
        return answer_overlaid(call, used);
    for (size_t i = 0; i < call->count; i++)
        note_use(call, i, used, use_in_place(call, i));
    return GO_ON;
}
