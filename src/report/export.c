#include "report/export.h"

#include "base/file.h"
#include "base/text.h"
#include "inputs/findings.h"
#include "report/format.h"

#include <ctype.h>

/* Only letters, digits, '_' and '-', so that it needs no quoting and suits every file system. */
static char *choose_name(const json_t *bug, const char *reproducer)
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
    text_append(&name, "%s", path_name(reproducer) + strlen("reproducer"));
    return text_finish(&name);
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
    AUTO_FREE char *name = choose_name(bug, reproducer), *path = find_earlier(bug, &bytes, folder);
    if (!path) {
        path = path_join(folder, name);
        TRY(file_write(path, bytes.items, bytes.count));
    }
    styled_line(out, STYLE_PLAIN, "%s", path);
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
        TRY(export_bug(report, bug, folder, out));
    return NULL;
}
