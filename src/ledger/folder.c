#include "ledger/folder.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"

#include <unistd.h>

enum group_file { REPRODUCER, ORIGINAL, REPORT, FILE_COUNT };

static char *file_path(const char *folder, enum group_file file, const char *suffix)
{
    static const char *const names[] = {"reproducer", "original", "report.txt"};
    return xformat("%s/%s%s", folder, names[file], suffix && file != REPORT ? suffix : "");
}

/* Only igor's own files go, under any suffix: notes that the user has left there stay. */
static void remove_files(const char *folder, const json_t *kept)
{
    AUTO(strings_free) strings_t names = {0};
    error_destroy(folder_list(folder, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(folder, *name),
                       *original = xformat("%s/original%s", folder,
                                           *name + MIN(strlen(*name), strlen("reproducer")));
        if (text_starts(*name, "reproducer") &&
            strcmp(*name, path_name(document_string(kept, "path"))) != 0 && !unlink(original))
            unlink(path);
    }
}

struct error *folder_write_group(const char *folder, struct bug_id id, const char *suffix,
                                 const bytes_t *reproducer, const bytes_t *original,
                                 const char *report, json_t **ret)
{
    static const char *const members[] = {"path", "original", "report"};
    const bytes_t contents[] = {*reproducer, *original, {(uint8_t *)report, strlen(report)}};
    AUTO_FREE char *inner = xformat("groups/%s", id.text), *outer = path_join(folder, inner);
    *ret = json_pack("{sI sI}", "size", (json_int_t)reproducer->count, "original_size",
                     (json_int_t)original->count);
    TRY(folder_create(outer));
    for (int i = 0; i < FILE_COUNT; i++) {
        AUTO_FREE char *path = file_path(outer, i, suffix), *shown = file_path(inner, i, suffix);
        TRY(file_write(path, contents[i].items, contents[i].count));
        json_object_set_new(*ret, members[i], document_text(shown));
    }
    remove_files(outer, *ret);
    return NULL;
}

static void remove_group(const char *groups, const char *id)
{
    AUTO_FREE char *folder = path_join(groups, id), *report = file_path(folder, REPORT, NULL);
    remove_files(folder, NULL);
    unlink(report);
    rmdir(folder);
}

static struct error *print_html(FILE *out, void *report)
{
    report_html(out, report);
    return NULL;
}

struct error *folder_finish(const struct report *report)
{
    AUTO_FREE char *groups = path_join(report->folder, "groups"),
                   *page = path_join(report->folder, "report.html");
    AUTO(strings_free) strings_t names = {0};
    AUTO_JSON json_t *current = json_object();
    size_t index;
    json_t *group;
    const json_t *lists[] = {report->groups, report->fixed, report->unproven};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_array_foreach (lists[i], index, group)
            json_object_set(current, document_string(group, "id"), group);
    error_destroy(folder_list(groups, &names));
    vec_each (name, &names)
        if (!json_object_get(current, *name) && strlen(*name) == 6 &&
            strspn(*name, "0123456789abcdef") == 6)
            remove_group(groups, *name);
    return file_print(page, print_html, (void *)report);
}
