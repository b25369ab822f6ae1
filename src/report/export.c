#include "report/export.h"

#include "base/file.h"
#include "base/text.h"
#include "inputs/findings.h"
#include "report/format.h"

#include <ctype.h>

/* Only letters, digits, '_' and '-', so that it needs no quoting and suits every file system. */
static char *choose_stem(const json_t *bug)
{
    enum { LONGEST = 100 };
    bytes_t name = {0};
    text_append(&name, "%s-", document_string(bug, "id"));
    for (const char *at = document_string(bug, "title"); *at && name.count < LONGEST; at++)
        if (isalnum((uint8_t)*at) || *at == '_')
            vec_push(&name, *at);
        else if (*vec_last(&name) != '-')
            vec_push(&name, '-');
    name.count -= *vec_last(&name) == '-';
    return text_finish(&name);
}

/* A file of that name may be all that is left of another bug, which once had this id and title. */
static char *choose_path(const json_t *bug, const char *reproducer, const char *folder)
{
    AUTO_FREE char *name = choose_stem(bug), *stem = path_join(folder, name);
    const char *suffix = path_name(reproducer) + strlen("reproducer");
    char *path = xformat("%s%s", stem, suffix);
    for (unsigned number = 2; path_is_taken(path); number++) {
        free(path);
        path = xformat("%s-%u%s", stem, number, suffix);
    }
    return path;
}

/* A title may change as igor learns more, and that should not double a committed file. */
static char *find_earlier(const json_t *bug, const bytes_t *bytes, const char *folder)
{
    AUTO(strings_free) strings_t names = {0};
    AUTO_FREE char *prefix = xformat("%s-", document_string(bug, "id"));
    AUTO_VEC bytes_t other = {0};
    error_destroy(folder_list(folder, &names));
    vec_each (name, &names) {
        if (!text_starts(*name, prefix))
            continue;
        AUTO_FREE char *path = path_join(folder, *name);
        struct error *unread = file_read(path, bytes->count, &other);
        bool is_same = !unread && other.count == bytes->count &&
                       !memcmp(other.items, bytes->items, other.count);
        error_destroy(unread);
        if (is_same)
            return TAKE(path);
    }
    return NULL;
}

static struct error *export_bug(const struct report *report, const json_t *bug, const char *folder,
                                FILE *out)
{
    AUTO_FREE char *reproducer = group_file(report, bug, "path");
    AUTO_VEC bytes_t bytes = {0};
    TRY(file_read(reproducer, MAX_INPUT_SIZE, &bytes));
    AUTO_FREE char *path = find_earlier(bug, &bytes, folder);
    if (!path) {
        path = choose_path(bug, reproducer, folder);
        TRY(file_write(path, bytes.items, bytes.count));
    }
    styled_line(out, STYLE_PLAIN, "%s", path);
    return NULL;
}

/* A harness can take only its own inputs, so each has a folder. */
static struct error *export_parts(const struct report *report, const json_t *bug,
                                  const char *folder, FILE *out)
{
    size_t index;
    const json_t *part;
    json_array_foreach (json_object_get(bug, "harnesses"), index, part) {
        AUTO_FREE char *own = path_join(folder, document_string(part, "name"));
        AUTO_JSON json_t *shown = json_copy((json_t *)bug);
        json_object_set(shown, "reproducer", json_object_get(part, "reproducer") ?: json_null());
        TRY(report_need_reproducer(report, shown) ?: folder_create(own));
        TRY(export_bug(report, shown, own, out));
    }
    return NULL;
}

struct error *export_reproducers(const struct report *report, const char *folder, FILE *out)
{
    AUTO_JSON json_t *bugs = format_all_bugs(report);
    size_t index;
    const json_t *bug;
    json_array_foreach (bugs, index, bug)
        TRY(report_need_reproducer(report, bug));
    TRY(folder_create(folder));
    json_array_foreach (bugs, index, bug)
        TRY(json_object_get(bug, "harnesses") ? export_parts(report, bug, folder, out)
                                              : export_bug(report, bug, folder, out));
    return NULL;
}
