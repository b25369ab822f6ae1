#include "fix/tree.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"
#include "inputs/own_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_TEXT_SIZE = 32 << 20,
    COPY_STEP = 64 << 20,
    TICK_MICROSECONDS = 2000,
    MOST_TICKS = 1500
};

const char *path_below(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    if (!text_starts(path, folder) || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

bool path_is_source(const char *path)
{
    return !fnmatch("*.@(c|cc|cpp|cxx|c++|h|hh|hpp|hxx|inc|inl|ipp|tcc|def|l|y|s|rs|go)", path,
                    FNM_EXTMATCH | FNM_CASEFOLD);
}

static bool is_version_control(const char *file)
{
    return !fnmatch("?(*/).@(git|hg|svn|jj)?(/*)", file, FNM_EXTMATCH);
}

static bool read_text(const char *path, bytes_t *ret)
{
    ret->count = 0;
    vec_reserve(ret, 1);
    struct error *error = file_read(path, MAX_TEXT_SIZE, ret);
    bool is_text = !error && !path_is_link(path) && !memchr(ret->items, 0, ret->count);
    error_destroy(error);
    return is_text;
}

static struct error *create_parent(const char *path)
{
    AUTO_FREE char *parent = xmemdup(path, path_name(path) - path - 1);
    return folder_create(parent);
}

/* Whether no link lies on the way to a file, so that a write to it stays in the copy. */
static bool is_direct(const struct tree *tree, const char *file)
{
    AUTO_FREE char *path = path_join(tree->root, file);
    for (char *slash; strlen(path) > strlen(tree->root) && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (path_is_link(path))
            return false;
    }
    return *file != '/' && fnmatch("?(*/)..?(/*)", file, FNM_EXTMATCH) != 0;
}

/* A product that is dated in the future would never be built again. */
static void copy_time(const char *path, const struct stat *status)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec time = status->st_mtim.tv_sec > now.tv_sec ? now : status->st_mtim;
    utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW);
}

/* Whether a word can start at `at`: not so in $(top)/src, or in "$top"/src. */
static bool starts_path(const uint8_t *start, const uint8_t *at)
{
    if (at - start >= 2 && at[-2] == '-' && strchr("ILBS", at[-1]))
        at -= 2;
    while (at > start && strchr("\"'", at[-1]))
        at--;
    return at == start || strchr(" \t\n=:;,([<>", at[-1]);
}

/* Makes the absolute paths into the user's sources lead into the copy. False if there are none. */
static bool redirect_paths(const struct tree *tree, const bytes_t *text, bytes_t *ret)
{
    const uint8_t *done = text->items, *end = done + text->count;
    size_t length = strlen(tree->source);
    for (const uint8_t *at = done; (at = memmem(at, end - at, tree->source, length)); at += length)
        if (starts_path(text->items, at) &&
            (at + length == end || strchr("/ \t\r\n\"':;,)]=", at[length]))) {
            vec_append(ret, done, at - done);
            vec_append(ret, tree->root, strlen(tree->root));
            done = at + length;
        }
    if (done == text->items)
        return false;
    vec_append(ret, done, end - done);
    return true;
}

/* CMake and configure write absolute paths, which would build the user's sources, not the copy. */
static struct error *redirect_file(const struct tree *tree, const char *path, mode_t mode)
{
    AUTO_VEC bytes_t text = {0};
    AUTO_VEC bytes_t redirected = {0};
    if (path_is_source(path) || is_version_control(path_below(tree->root, path)) ||
        !read_text(path, &text) || !redirect_paths(tree, &text, &redirected))
        return NULL;
    TRY(file_write(path, redirected.items, redirected.count));
    return chmod(path, mode) ? error_os("cannot write %s", path) : NULL;
}

static struct error *copy_file(const struct tree *tree, const char *from, const char *to,
                               const struct stat *status)
{
    AUTO_CLOSE int in = open(from, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (in < 0) {
        if (errno != ENOENT)
            progress_say("warning: %s is left out: %m", from);
        return NULL;
    }
    mode_t mode = (status->st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR;
    AUTO_CLOSE int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    ssize_t sent = out < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(out, in, NULL, COPY_STEP);
    if (sent < 0)
        return error_os("cannot copy %s to %s (set TMPDIR to move the copy)", from, to);
    TRY(redirect_file(tree, to, mode));
    copy_time(to, status);
    return NULL;
}

/* A link into the sources leads into the copy, and one out of them to where it did. */
static struct error *copy_link(const struct tree *tree, const char *from, const char *to)
{
    char text[PATH_MAX] = "";
    if (readlink(from, text, sizeof text - 1) < 0)
        return error_os("cannot read the link %s", from);
    AUTO_FREE char *real = realpath(from, NULL);
    const char *end = real ?: text, *inner = path_below(tree->source, end);
    AUTO_FREE char *moved = inner ? path_join(tree->root, inner) : xstrdup(end);
    /* As it is where that will do: a build may make libz.so.1 a link to another version. */
    bool stays = *text != '/' && !strstr(text, "..");
    return symlink(stays ? text : moved, to) ? error_os("cannot create the link %s", to) : NULL;
}

static bool is_left_out(const struct tree *tree, const char *file, const char *path,
                        const struct stat *status)
{
    /* Where igor's own output goes, as in `igor fix >log`. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat log;
        if (!fstat(fd, &log) && log.st_dev == status->st_dev && log.st_ino == status->st_ino)
            return true;
    }
    if (!strcmp(tree->source, tree->output) &&
        (own_files_include(path) || !strcmp(file, "patches") || text_starts(file, ".igor.db")))
        return true;
    /* In a linked worktree this file would let git in the copy change the user's repository. */
    return !strcmp(path, tree->output) || !strcmp(path, tree->scratch) ||
           (!strcmp(file, ".git") && !S_ISDIR(status->st_mode));
}

/* A file whose paths were redirected is not the user's text any more. */
static struct error *keep_original(struct tree *tree, const char *file, const char *copy)
{
    AUTO_VEC bytes_t text = {0};
    if (!read_text(copy, &text) || memmem(text.items, text.count, tree->root, strlen(tree->root)))
        return NULL;
    AUTO_FREE char *path = path_join(tree->originals, file);
    vec_push(&tree->texts, xstrdup(file));
    return create_parent(path) ?: file_write(path, text.items, text.count);
}

static struct error *copy_folder(struct tree *tree, const char *folder)
{
    AUTO_FREE char *source = path_join(tree->source, folder), *copy = path_join(tree->root, folder);
    AUTO(strings_free) strings_t names = {0};
    TRY(folder_create(copy));
    if (*folder && access(source, R_OK | X_OK)) {
        progress_say("warning: %s is left out: %m", source);
        return NULL;
    }
    TRY(folder_list(source, &names));
    vec_each (name, &names) {
        TRY(interrupt_check());
        AUTO_FREE char *file = path_join(folder, *name), *from = path_join(source, *name),
                       *to = path_join(copy, *name);
        struct stat status;
        if (lstat(from, &status) || is_left_out(tree, file, from, &status))
            continue;
        if (S_ISDIR(status.st_mode)) {
            TRY(copy_folder(tree, file));
            copy_time(to, &status);
        } else if (S_ISLNK(status.st_mode)) {
            TRY(copy_link(tree, from, to));
        } else if (S_ISREG(status.st_mode)) {
            TRY(copy_file(tree, from, to, &status));
        }
        if (S_ISDIR(status.st_mode) || is_version_control(file))
            continue;
        tree->fingerprint = hash_number(hash_text(tree->fingerprint, file), status.st_size);
        tree->fingerprint = hash_bytes(tree->fingerprint, &status.st_mtim, sizeof status.st_mtim);
        TRY(keep_original(tree, file, to));
    }
    return NULL;
}

struct error *tree_init(struct tree *tree, const char *source, const char *output,
                        const char *scratch)
{
    *tree = (struct tree){realpath(source, NULL), .output = realpath(output, NULL), scratch};
    if (!tree->source || !tree->output)
        return error_os("cannot find %s", tree->source ? output : source);
    if (!*path_name(tree->source))
        return error_usage("--source takes the folder of the target's sources, not /");
    tree->root = xformat("%s/copy/%s", scratch, path_name(tree->source));
    tree->originals = path_join(scratch, "originals");
    return folder_create(tree->originals) ?: copy_folder(tree, "");
}

void tree_deinit(struct tree *tree)
{
    free(tree->source);
    free(tree->root);
    free(tree->originals);
    free(tree->output);
    strings_free(&tree->texts);
    patch_free(&tree->applied);
}

void tree_read_original(const struct tree *tree, const char *file, bytes_t *ret)
{
    AUTO_FREE char *path = path_join(tree->originals, file);
    read_text(path, ret);
}

bool tree_read(const struct tree *tree, const char *file, bytes_t *ret)
{
    AUTO_FREE char *path = path_join(tree->root, file);
    return (read_text(path, ret) || !path_is_taken(path)) && is_direct(tree, file);
}

/* The text file that a name leads to in the copy, or NULL. */
static char *resolve(const struct tree *tree, const char *name)
{
    AUTO_FREE char *path = path_join(tree->root, name), *real = realpath(path, NULL);
    const char *file = real ? path_below(tree->root, real) : NULL;
    return file && strings_contain(&tree->texts, file) ? xstrdup(file) : NULL;
}

/* The only file whose name ends with `tail`, or NULL. */
static char *find_by_tail(const struct tree *tree, const char *tail)
{
    AUTO_FREE char *end = xformat("/%s", tail);
    const char *found = NULL;
    vec_each (file, &tree->texts) {
        if (!text_ends(*file, end))
            continue;
        if (found)
            return NULL;
        found = *file;
    }
    return found ? xstrdup(found) : NULL;
}

char *tree_locate(const struct tree *tree, const char *path)
{
    AUTO_FREE char *real = *path == '/' ? realpath(path, NULL) : NULL;
    const char *inner = path_below(tree->source, real ?: path);
    char *file = inner ? resolve(tree, inner) : NULL;
    if (file || (!inner && text_starts(real ?: path, "/usr/include/")))
        return file;
    /* It was built elsewhere: the longest end of the path that is found. */
    for (const char *tail = path; !file && *tail; tail += strcspn(tail, "/")) {
        tail += strspn(tail, "/");
        file = resolve(tree, tail) ?: find_by_tail(tree, tail);
    }
    return file;
}

/* Returns once a file that is written gets a later time than any written so far. */
static void wait_for_tick(const struct tree *tree)
{
    utimensat(AT_FDCWD, tree->originals, NULL, 0);
    double start = file_time(tree->originals);
    for (int i = 0; i < MOST_TICKS && file_time(tree->originals) == start; i++) {
        usleep(TICK_MICROSECONDS);
        utimensat(AT_FDCWD, tree->originals, NULL, 0);
    }
}

static bool includes(const bytes_t *text, const char *name)
{
    const uint8_t *end = text->items + text->count;
    size_t length = strlen(name);
    for (const uint8_t *at = text->items; (at = memmem(at, end - at, name, length)); at++)
        if (at > text->items && at + length < end && strchr("\"</", at[-1]) &&
            strchr("\">", at[length]))
            return true;
    return false;
}

void tree_touch(const struct tree *tree, const char *file)
{
    AUTO(strings_free) strings_t touched = {0};
    AUTO_VEC bytes_t text = {0};
    vec_push(&touched, xstrdup(file));
    wait_for_tick(tree);
    for (size_t start = 0, end; start < (end = touched.count); start = end)
        vec_each (other, &tree->texts) {
            if (!path_is_source(*other) || strings_contain(&touched, *other))
                continue;
            tree_read_original(tree, *other, &text);
            bool is_affected = false;
            for (size_t i = start; i < end && !is_affected; i++)
                is_affected = includes(&text, path_name(touched.items[i]));
            if (is_affected)
                vec_push(&touched, xstrdup(*other));
        }
    vec_each (name, &touched) {
        AUTO_FREE char *path = path_join(tree->root, *name);
        if (is_direct(tree, *name))
            utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
    }
}

static struct error *write_text(const struct tree *tree, const char *file, const bytes_t *text)
{
    AUTO_FREE char *path = path_join(tree->root, file);
    if (!is_direct(tree, file))
        return error_create("cannot patch %s: it lies outside the copy of the sources", file);
    struct stat status;
    bool existed = !lstat(path, &status) && S_ISREG(status.st_mode);
    unlink(path);
    if (text->count)
        TRY(create_parent(path) ?: file_write(path, text->items, text->count));
    if (existed)
        chmod(path, status.st_mode);
    tree_touch(tree, file);
    return NULL;
}

struct error *tree_apply(struct tree *tree, const struct patch *patch)
{
    AUTO(strings_free) strings_t files = {0};
    patch_list_files(&tree->applied, &files);
    patch_list_files(patch, &files);
    patch_free(&tree->applied);
    patch_add(&tree->applied, patch->edits.items, patch->edits.count);
    vec_each (file, &files) {
        AUTO_VEC bytes_t original = {0};
        AUTO_VEC bytes_t text = {0};
        tree_read_original(tree, *file, &original);
        patch_apply(patch, *file, &original, &text);
        TRY(write_text(tree, *file, &text));
    }
    return NULL;
}

struct error *tree_restore(const struct tree *tree, const char *file)
{
    AUTO_FREE char *from = path_join(tree->source, file), *to = path_join(tree->root, file);
    if (!is_direct(tree, file))
        return error_create("cannot restore %s: a link has replaced its folder", file);
    struct stat status;
    folder_remove(to);
    if (lstat(from, &status) || S_ISDIR(status.st_mode))
        return NULL;
    TRY(create_parent(to));
    return S_ISLNK(status.st_mode) ? copy_link(tree, from, to) : copy_file(tree, from, to, &status);
}

static void list_folder(const struct tree *tree, const char *folder, struct listing *ret)
{
    AUTO_FREE char *whole = path_join(tree->root, folder);
    AUTO(strings_free) strings_t names = {0};
    error_destroy(folder_list(whole, &names));
    vec_each (name, &names) {
        AUTO_FREE char *file = path_join(folder, *name), *path = path_join(whole, *name);
        struct stat status;
        if (is_version_control(file) || lstat(path, &status))
            continue;
        if (S_ISDIR(status.st_mode)) {
            list_folder(tree, file, ret);
            continue;
        }
        *map_at(&ret->versions, hash_text(0, file)) = hash_bytes(
            hash_number(status.st_ino, status.st_size), &status.st_ctim, sizeof status.st_ctim);
        vec_push(&ret->files, TAKE(file));
    }
}

void tree_list(const struct tree *tree, struct listing *ret)
{
    list_folder(tree, "", ret);
    wait_for_tick(tree);
}

void tree_list_changes(const struct tree *tree, const struct listing *before, strings_t *ret)
{
    AUTO(listing_free) struct listing now = {0};
    list_folder(tree, "", &now);
    vec_each (file, &now.files) {
        uint64_t key = hash_text(0, *file);
        if (map_get(&now.versions, key) != map_get(&before->versions, key))
            vec_push(ret, xstrdup(*file));
    }
    vec_each (file, &before->files)
        if (!map_find(&now.versions, hash_text(0, *file)))
            vec_push(ret, xstrdup(*file));
}

void listing_free(struct listing *listing)
{
    strings_free(&listing->files);
    map_free(&listing->versions);
}
