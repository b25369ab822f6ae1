#include "report/repository.h"

#include "base/file.h"
#include "base/text.h"
#include "report/format.h"

#include <unistd.h>

enum { MAX_SOURCE_SIZE = 16 << 20 };

/* Like realpath() from `folder`, but the parts that do not exist, as a build folder that was
 * removed, count as plain folders. */
static char *resolve(const char *folder, const char *file)
{
    AUTO_FREE char *whole = *file == '/' ? xstrdup(file) : path_join(folder, file);
    char *path = xstrdup("/");
    for (char *rest = whole, *name; (name = strsep(&rest, "/"));) {
        if (!strcmp(name, "..")) {
            char *slash = strrchr(path, '/');
            slash[slash == path] = '\0';
        } else if (*name && strcmp(name, ".") != 0) {
            AUTO_FREE char *longer = path_join(path, name);
            free(path);
            path = realpath(longer, NULL) ?: xstrdup(longer);
        }
    }
    return path;
}

static char *as_root(const char *folder)
{
    AUTO_FREE char *real = resolve("/", folder);
    return path_join(real, "");
}

/* The root of the nearest checkout at or above `folder`, or NULL. */
static char *checkout_around(const char *folder)
{
    AUTO_FREE char *path = path_join(folder ?: "", "");
    for (char *slash; *path == '/' && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        AUTO_FREE char *mark = xformat("%s/.git", path);
        if (!access(mark, F_OK))
            return as_root(path);
    }
    return NULL;
}

static bool holds_a_frame(const char *root, const struct report *report)
{
    size_t i, j;
    const json_t *group, *frame;
    AUTO_JSON json_t *bugs = format_all_bugs(report);
    json_array_foreach (bugs, i, group)
        json_array_foreach (json_object_get(group, "stack"), j, frame) {
            const char *file = document_string(frame, "file");
            AUTO_FREE char *path = resolve(root, file);
            if (*file && text_starts(path, root) && !access(path, F_OK))
                return true;
        }
    return false;
}

/* The triage may have run outside the checkout, or on another machine. Then the current folder
 * may be in it, if only by the link that the shell took. */
static char *find_checkout(const struct report *report, const char *directory)
{
    AUTO_FREE char *real = getcwd(NULL, 0), *linked = get_current_dir_name();
    const char *folders[] = {directory, real, linked};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *root = checkout_around(folders[i]);
        if (root && holds_a_frame(root, report))
            return xstrdup(root);
    }
    return checkout_around(directory);
}

struct repository repository_find(const struct report *report)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    const char *recorded = document_string(report->summary, "directory");
    char *directory = resolve("/", *recorded || !here ? recorded : here);
    char *checkout = find_checkout(report, directory);
    return (struct repository){directory, checkout ?: as_root(directory), checkout != NULL,
                               json_object(), json_object()};
}

void repository_free(struct repository *repository)
{
    free(repository->directory);
    free(repository->root);
    json_decref(repository->paths);
    json_decref(repository->widths);
}

/* A relative name, as -ffile-prefix-map leaves, may as well be a system library's. So it must be
 * found, if there is a checkout to look in. */
static char *locate(const struct repository *repository, const char *file)
{
    const char *folders[] = {repository->root, repository->directory};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *path = resolve(folders[i], file);
        bool is_inside = text_starts(path, repository->root);
        if (*file == '/' || !access(path, F_OK) || (is_inside && !repository->is_checkout))
            return xstrdup(path + (is_inside ? strlen(repository->root) : 0));
    }
    return NULL;
}

const char *repository_path(struct repository *repository, const char *file)
{
    if (*file && !json_object_get(repository->paths, file)) {
        AUTO_FREE char *path = locate(repository, file);
        json_object_set_new_nocheck(repository->paths, file,
                                    path && *path ? json_string_nocheck(path) : json_null());
    }
    return json_string_value(json_object_get(repository->paths, file));
}

static json_t *measure_lines(const char *path)
{
    json_t *widths = json_array();
    bytes_t text = {0};
    error_destroy(file_read(path, MAX_SOURCE_SIZE, &text));
    vec_push(&text, '\n');
    json_int_t width = 0;
    vec_each (byte, &text) {
        if (*byte == '\n')
            json_array_append_new(widths, json_integer(width));
        bool continues_character = (*byte & 0xc0) == 0x80;
        width = *byte == '\n' ? 0 : width + (!continues_character && *byte != '\r');
    }
    vec_free(&text);
    return widths;
}

size_t repository_line_width(struct repository *repository, const char *path, size_t line)
{
    if (!json_object_get(repository->widths, path)) {
        AUTO_FREE char *whole = *path == '/' ? xstrdup(path) : path_join(repository->root, path);
        json_object_set_new_nocheck(repository->widths, path, measure_lines(whole));
    }
    return json_integer_value(json_array_get(json_object_get(repository->widths, path), line - 1));
}
