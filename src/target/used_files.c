#include "target/used_files.h"

#include "agent/protocol.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "target/variables.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* An input may choose the names that a run tries. */
    MAX_FILES = 1 << 14,
    MAX_MISSING = 1 << 12,
    MAX_VARIABLES = 1 << 10,
    MAX_WRITTEN = 1 << 18,
    MAX_HASHED_SIZE = 1 << 30, /* a larger file is known by its size and time */
    CHUNK = 1 << 20,
};

/* The states of what has no content to hash. */
enum { STATE_MISSING, STATE_FOLDER, STATE_SPECIAL };

/* A target finds its files from these folders, so the files move with them. */
enum { BASE_WORKING, BASE_EXECUTABLE, BASE_REAL_EXECUTABLE, BASE_COUNT };

struct used_file {
    char *path;
    uint64_t stamp; /* cheap, and changes whenever the state may have */
    uint64_t state; /* hashed only when first needed, so that no run waits for it */
    bool has_state, is_listed_folder, is_dropped;
    bool was_read, is_replaced; /* as in USE_REPLACE */
};

struct used_files {
    pthread_mutex_t lock;
    char *executable, *bases[BASE_COUNT]; /* the bases end in a slash */
    strings_t left_out;
    VEC(struct used_file) all;
    struct map indexes, written; /* by the hash of a path, and of a resolved one */
    struct variables variables;
    strings_t asked; /* the names of the variables that runs asked for */
    size_t missing_count;
    bool has_overflowed;
    _Atomic bool has_unseen;
    char *changed; /* the first file seen to change, or NULL */
};

/* Keeps "..", whose meaning depends on links. */
static char *absolute(const struct used_files *files, const char *path)
{
    char *full = xformat("%s/%s/", *path == '/' ? "" : files->bases[BASE_WORKING], path);
    char *out = full + 1;
    for (const char *in = out; *in; in++)
        if (out[-1] != '/' || (*in != '/' && !text_starts(in, "./")))
            *out++ = *in;
    out[out > full + 1 ? -1 : 0] = '\0';
    return full;
}

static uint64_t read_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return STATE_MISSING;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? STATE_FOLDER : STATE_SPECIAL;
    const uint64_t fields[] = {status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                               status.st_ctim.tv_nsec};
    return hash_bytes(0, fields, sizeof fields);
}

static uint64_t hash_names(const char *folder)
{
    AUTO(strings_free) strings_t names = {0};
    error_destroy(folder_list(folder, &names));
    uint64_t hash = hash_number(0, STATE_FOLDER);
    vec_each (name, &names)
        hash = hash_text(hash, *name);
    return hash;
}

static uint64_t read_state(const char *path, bool is_listed_folder)
{
    struct stat status;
    if (stat(path, &status))
        return STATE_MISSING;
    if (S_ISDIR(status.st_mode))
        return is_listed_folder ? hash_names(path) : STATE_FOLDER;
    if (!S_ISREG(status.st_mode))
        return STATE_SPECIAL;
    uint64_t hash = hash_number(status.st_size, status.st_mode & S_IXUSR);
    if (status.st_size > MAX_HASHED_SIZE)
        return hash_bytes(hash, &status.st_mtim, sizeof status.st_mtim);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    AUTO_FREE char *chunk = xrealloc(NULL, CHUNK, 1);
    for (ssize_t size, left = status.st_size; left > 0 && (size = read(fd, chunk, CHUNK)) > 0;
         left -= size)
        hash = hash_bytes(hash, chunk, size);
    return hash;
}

static char *folder_of(const char *path)
{
    return xmemdup(path, path_name(path) - path);
}

/* One name for a file, whether or not it exists yet. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    AUTO_FREE char *folder = folder_of(path), *real_folder = realpath(folder, NULL);
    return real_folder ? path_join(real_folder, path_name(path)) : xstrdup(path);
}

/* Whether a run wrote the file, under any name, or made a folder that holds it. */
static bool is_written(const struct used_files *files, const char *path)
{
    AUTO_FREE char *real = resolve(path);
    for (char *slash; (slash = strrchr(real, '/')); *slash = '\0')
        if (map_find(&files->written, hash_text(0, real)))
            return true;
    return false;
}

/* A file that was only touched, or built again to the same bytes, has not changed. */
static void compare(struct used_files *files, struct used_file *file)
{
    uint64_t stamp = read_stamp(file->path);
    if (stamp == file->stamp || files->changed)
        return;
    if (file->has_state && read_state(file->path, file->is_listed_folder) == file->state)
        file->stamp = stamp;
    else if (stamp == STATE_SPECIAL || is_written(files, file->path))
        file->is_dropped = true;
    else
        files->changed = file->path;
}

static uint64_t state_of(struct used_file *file)
{
    if (!file->has_state) {
        file->state = read_state(file->path, file->is_listed_folder);
        /* Otherwise this is no longer what the run saw, which compare() will report. */
        file->has_state = read_stamp(file->path) == file->stamp;
    }
    return file->has_state ? file->state : file->stamp;
}

static bool is_left_out(const struct used_files *files, const char *path)
{
    vec_each (prefix, &files->left_out)
        if (text_starts(path, *prefix) && strchr("/", path[strlen(*prefix)]))
            return true;
    return false;
}

static struct used_file *find(const struct used_files *files, const char *path)
{
    const uint64_t *index = map_find(&files->indexes, hash_text(0, path));
    return index ? &files->all.items[*index] : NULL;
}

static struct used_file *add(struct used_files *files, const char *path)
{
    AUTO_FREE char *real = resolve(path);
    if (is_left_out(files, real) || is_written(files, real))
        return NULL;
    uint64_t stamp = read_stamp(path);
    if (stamp == STATE_MISSING && files->missing_count++ >= MAX_MISSING)
        return NULL;
    files->has_overflowed |= files->all.count == MAX_FILES;
    if (files->has_overflowed)
        return NULL;
    *map_at(&files->indexes, hash_text(0, path)) = files->all.count;
    vec_push(&files->all, {xstrdup(path), stamp});
    return vec_last(&files->all);
}

static bool is_working_folder(const struct used_files *files, const char *path)
{
    const char *working = files->bases[BASE_WORKING];
    return text_starts(working, path) && strlen(working) <= strlen(path) + 1;
}

static void note_written(struct used_files *files, const char *path)
{
    AUTO_FREE char *real = resolve(path);
    /* "mkdir -p" tries to make folders that are there already. */
    if (files->written.count < MAX_WRITTEN && !folder_exists(real))
        map_add(&files->written, hash_text(0, real));
}

/* Returns NULL if the file does not count. */
static struct used_file *note(struct used_files *files, const char *path, enum file_use use)
{
    struct used_file *file = find(files, path);
    if (use == USE_WRITE || use == USE_REPLACE) {
        if (file && (use == USE_WRITE || !file->was_read)) {
            file->is_dropped = true;
            file->is_replaced = use == USE_REPLACE;
        }
        if (use == USE_WRITE)
            note_written(files, path);
        return NULL;
    }
    if (file && file->is_replaced && use == USE_READ)
        *file = (struct used_file){file->path, read_stamp(path)};
    /* At every use, so that a file that is swapped and put back between two checks is caught. */
    if (file && !file->is_dropped)
        compare(files, file);
    if (!file)
        file = add(files, path);
    if (!file || file->is_dropped)
        return NULL;
    file->was_read |= use != USE_LOOK;
    if (use == USE_UPDATE)
        note_written(files, path);
    /* The working folder gains logs and reports all the time. */
    if (use == USE_READ && file->stamp == STATE_FOLDER && !file->is_listed_folder &&
        !is_working_folder(files, path)) {
        file->is_listed_folder = true;
        file->has_state = false;
    }
    return file;
}

static void note_variable(struct used_files *files, const char *name)
{
    if (strings_contain(&files->asked, name))
        return;
    files->has_overflowed |= files->asked.count == MAX_VARIABLES;
    if (!files->has_overflowed)
        vec_push(&files->asked, xstrdup(name));
}

void used_files_note(struct used_files *files, const char *path, enum file_use use)
{
    AUTO_FREE char *full = absolute(files, path);
    pthread_mutex_lock(&files->lock);
    if (text_starts(path, AGENT_VARIABLE_PATH))
        note_variable(files, path + strlen(AGENT_VARIABLE_PATH));
    else if (!is_left_out(files, full))
        note(files, full, use);
    pthread_mutex_unlock(&files->lock);
}

void used_files_note_unseen(struct used_files *files)
{
    files->has_unseen = true;
}

bool used_files_has_unseen(const struct used_files *files)
{
    return files->has_unseen;
}

uint64_t used_files_hash(struct used_files *files, const char *path)
{
    AUTO_FREE char *full = absolute(files, path);
    pthread_mutex_lock(&files->lock);
    struct used_file *file = note(files, full, USE_READ);
    uint64_t state = file ? state_of(file) : read_state(full, false);
    pthread_mutex_unlock(&files->lock);
    return state;
}

void used_files_leave_out(struct used_files *files, const char *path)
{
    vec_push(&files->left_out, absolute(files, path));
    vec_push(&files->left_out, resolve(*vec_last(&files->left_out)));
}

struct used_files *used_files_create(const char *executable, char *const *environment)
{
    /* The loader's cache changes with every package installed. What it leads to is listed. */
    static const char *const unsteady[] = {"/proc", "/sys", "/dev", "/etc/ld.so.cache"};
    struct used_files *files = xcalloc(1, sizeof *files);
    pthread_mutex_init(&files->lock, NULL);
    AUTO_FREE char *working = getcwd(NULL, 0), *real = realpath(executable, NULL);
    files->bases[BASE_WORKING] = xformat("%s/", working && working[1] ? working : "");
    files->executable = absolute(files, executable);
    files->bases[BASE_EXECUTABLE] = folder_of(files->executable);
    files->bases[BASE_REAL_EXECUTABLE] = folder_of(real ?: files->executable);
    for (size_t i = 0; i < COUNT_OF(unsteady); i++)
        used_files_leave_out(files, unsteady[i]);
    strings_t entries = {0};
    for (; *environment; environment++)
        vec_push(&entries, used_files_relative(files, *environment));
    variables_init(&files->variables, entries);
    return files;
}

void used_files_destroy(struct used_files *files)
{
    if (!files)
        return;
    vec_each (file, &files->all)
        free(file->path);
    vec_free(&files->all);
    for (size_t i = 0; i < BASE_COUNT; i++)
        free(files->bases[i]);
    strings_free(&files->left_out);
    strings_free(&files->asked);
    variables_deinit(&files->variables);
    map_free(&files->indexes);
    map_free(&files->written);
    pthread_mutex_destroy(&files->lock);
    free(files->executable);
    free(files);
}

char *used_files_relative(const struct used_files *files, const char *text)
{
    const char *working = files->bases[BASE_WORKING];
    size_t length = strlen(working) - 1;
    bytes_t out = {0};
    while (*text) {
        bool matches = length && !strncmp(text, working, length) && strchr("/:", text[length]);
        vec_push(&out, matches ? '.' : *text);
        text += matches ? length : 1;
    }
    return text_finish(&out);
}

struct error *used_files_check(struct used_files *files)
{
    pthread_mutex_lock(&files->lock);
    vec_each (file, &files->all) {
        if (file->is_dropped)
            continue;
        state_of(file);
        compare(files, file);
    }
    const char *changed = files->changed;
    pthread_mutex_unlock(&files->lock);
    if (!changed)
        return NULL;
    return error_create("%s changed while igor was running the target%s; run igor again once it "
                        "stays the same",
                        changed, strcmp(changed, files->executable) ? ", which uses it" : "");
}

/* A listing has a line "base 0 FOLDER" for each base, and then "file STATE PATH" or
 * "names STATE PATH" for each file, "asked 0 /NAME" for each variable that was asked for, and last
 * "variables HASH /" for all that count. Paths are percent-encoded, so that it is ASCII. */
static void put_line(bytes_t *out, const char *kind, uint64_t state, const char *path)
{
    text_append(out, "%s %016" PRIx64 " ", kind, state);
    for (const uint8_t *at = (const uint8_t *)path; *at; at++)
        text_append(out, *at < ' ' || *at > '~' || *at == '%' ? "%%%02x" : "%c", *at);
    vec_push(out, '\n');
}

static void put_variables(struct used_files *files, bytes_t *out)
{
    AUTO(map_free) struct map counted = {0};
    variables_count_file(&files->variables, files->executable, &counted);
    vec_each (file, &files->all)
        if (!file->is_dropped)
            variables_count_file(&files->variables, file->path, &counted);
    vec_each (name, &files->asked) {
        AUTO_FREE char *path = xformat("/%s", *name);
        put_line(out, "asked", 0, path);
        variables_count_name(&files->variables, *name, &counted);
    }
    put_line(out, "variables", variables_hash(&files->variables, &counted), "/");
}

char *used_files_list(struct used_files *files)
{
    bytes_t out = {0};
    pthread_mutex_lock(&files->lock);
    for (size_t i = 0; i < BASE_COUNT; i++)
        put_line(&out, "base", 0, files->bases[i]);
    /* The executable is part of the target's identity, under whatever name. */
    vec_each (file, &files->all)
        if (!file->is_dropped && strcmp(file->path, files->executable) != 0)
            put_line(&out, file->is_listed_folder ? "names" : "file", state_of(file), file->path);
    put_variables(files, &out);
    if (files->has_overflowed || files->has_unseen)
        text_append(&out, "incomplete\n"); /* which no one adopts */
    pthread_mutex_unlock(&files->lock);
    return text_finish(&out);
}

struct line {
    const char *kind, *path;
    uint64_t state;
};

/* Cuts up `text`, to which the result points. */
static bool parse_line(char *text, struct line *ret)
{
    ret->kind = strsep(&text, " ");
    const char *state = strsep(&text, " ");
    if (!text || *text != '/')
        return false;
    ret->state = strtoull(state, NULL, 16);
    ret->path = text;
    char *out = text;
    for (; *text; text++) {
        bool is_encoded = *text == '%' && text[1] && text[2];
        *out++ = (char)(is_encoded ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text);
        text += is_encoded ? 2 : 0;
    }
    *out = '\0';
    return true;
}

struct adoption {
    const char *bases[BASE_COUNT];
    size_t base_count;
    VEC(struct used_file) same;
    words_t asked;
    struct map counted;
};

static bool is_same(struct adoption *adoption, const struct line *line, const char *path)
{
    struct used_file file = {xstrdup(path), read_stamp(path),
                             .is_listed_folder = !strcmp(line->kind, "names")};
    bool same = state_of(&file) == line->state;
    vec_push(&adoption->same, file);
    return same;
}

/* When a base has moved, a run may use the file at its new place or still at the old one. */
static bool still_holds(const struct used_files *files, struct adoption *adoption,
                        const struct line *line)
{
    bool has_moved = false;
    for (size_t i = 0; i < BASE_COUNT; i++) {
        const char *old = adoption->bases[i];
        AUTO_FREE char *within = xformat("%s/", line->path);
        if (!strcmp(old, files->bases[i]) || !text_starts(within, old))
            continue;
        AUTO_FREE char *joined = path_join(files->bases[i], within + strlen(old));
        AUTO_FREE char *moved = absolute(files, joined);
        if (!is_same(adoption, line, moved))
            return false;
        has_moved = true;
    }
    return (has_moved && read_stamp(line->path) == STATE_MISSING) ||
           is_same(adoption, line, line->path);
}

static bool variables_hold(struct used_files *files, struct adoption *adoption, uint64_t hash)
{
    variables_count_file(&files->variables, files->executable, &adoption->counted);
    vec_each (file, &adoption->same)
        variables_count_file(&files->variables, file->path, &adoption->counted);
    vec_each (name, &adoption->asked)
        variables_count_name(&files->variables, *name, &adoption->counted);
    return variables_hash(&files->variables, &adoption->counted) == hash;
}

static bool all_hold(struct used_files *files, struct adoption *adoption, char *listing)
{
    struct line line;
    for (char *text; (text = strsep(&listing, "\n")) && parse_line(text, &line);) {
        if (adoption->base_count < BASE_COUNT)
            adoption->bases[adoption->base_count++] = line.path;
        else if (!strcmp(line.kind, "asked"))
            vec_push(&adoption->asked, line.path + 1);
        else if (!strcmp(line.kind, "variables"))
            return listing && !*listing && variables_hold(files, adoption, line.state);
        else if (!still_holds(files, adoption, &line))
            return false;
    }
    return false;
}

bool used_files_adopt(struct used_files *files, const char *listing)
{
    AUTO_FREE char *text = xstrdup(listing);
    struct adoption adoption = {0};
    pthread_mutex_lock(&files->lock);
    bool holds = !files->has_unseen && all_hold(files, &adoption, text);
    for (size_t i = 0; holds && i < adoption.asked.count; i++)
        note_variable(files, adoption.asked.items[i]);
    vec_each (same, &adoption.same) {
        enum file_use use = same->is_listed_folder ? USE_READ : USE_LOOK;
        struct used_file *file = holds ? note(files, same->path, use) : NULL;
        if (file)
            file->was_read = same->state != STATE_MISSING;
        if (file && !file->has_state && file->is_listed_folder == same->is_listed_folder) {
            file->stamp = same->stamp;
            file->state = same->state;
            file->has_state = true;
        }
        free(same->path);
    }
    pthread_mutex_unlock(&files->lock);
    vec_free(&adoption.same);
    vec_free(&adoption.asked);
    map_free(&adoption.counted);
    return holds;
}

void used_files_list_missing(struct used_files *files, strings_t *ret)
{
    pthread_mutex_lock(&files->lock);
    vec_each (file, &files->all)
        if (!file->is_dropped && file->stamp == STATE_MISSING)
            vec_push(ret, xstrdup(file->path));
    pthread_mutex_unlock(&files->lock);
}

bool used_files_was_found(const char *listing, const char *path)
{
    AUTO_FREE char *copy = xstrdup(listing);
    struct line line;
    for (char *rest = copy, *text; (text = strsep(&rest, "\n"));)
        if (parse_line(text, &line) && line.state != STATE_MISSING && !strcmp(line.path, path))
            return true;
    return false;
}
