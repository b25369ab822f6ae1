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

static struct error *refuse(const char *path)
{
    return error_create(
        "%s is in the way, and igor did not write it. Move it, or give another folder with -o",
        path);
}

static struct error *check_no_link(const char *path)
{
    return path_is_link(path) ? refuse(path) : NULL;
}

/* By its content, since a folder that was copied has lost its marks. */
static struct error *check_page(const char *path)
{
    static const char sign[] = "<title>igor report</title>";
    TRY(check_no_link(path));
    if (!path_is_taken(path) || file_is_own(path))
        return NULL;
    AUTO_VEC bytes_t page = {0};
    TRY(file_read(path, SIZE_MAX, &page));
    return page.count && memmem(page.items, page.count, sign, strlen(sign)) ? NULL : refuse(path);
}

static bool is_id(const char *name)
{
    return strlen(name) == 6 && strspn(name, "0123456789abcdef") == 6;
}

static struct error *check_subfolder(const char *folder, const char *name, bool is_own)
{
    AUTO_FREE char *path = path_join(folder, name);
    AUTO(strings_free) strings_t names = {0};
    if (!path_is_taken(path))
        return NULL;
    if (path_is_link(path) || !folder_exists(path))
        return refuse(path);
    TRY(folder_list(path, &names));
    if (names.count && !is_own)
        return refuse(path);
    vec_each (entry, &names) {
        AUTO_FREE char *inner = path_join(path, *entry);
        if (!(*entry)[strspn(*entry, "0123456789abcdef")])
            TRY(check_no_link(inner));
    }
    return NULL;
}

struct error *folder_check(const char *folder)
{
    static const char *const files[] = {STORE_FILE, STORE_FILE "-journal", "." STORE_FILE ".lock"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = path_join(folder, files[i]);
        TRY(check_no_link(path));
    }
    AUTO_FREE char *store = path_join(folder, STORE_FILE), *page = path_join(folder, "report.html");
    TRY(check_page(page));
    TRY(check_subfolder(folder, "groups", path_is_taken(store)));
    return check_subfolder(folder, "side", path_is_taken(store));
}

/* What the user has left there stays, even under a name such as reproducer.bak. */
static void remove_files(const char *folder, const char *kept_suffix)
{
    AUTO(strings_free) strings_t names = {0};
    error_destroy(folder_list(folder, &names));
    vec_each (name, &names)
        for (enum group_file file = REPRODUCER; file <= ORIGINAL; file++) {
            AUTO_FREE char *path = path_join(folder, *name), *bare = file_path(folder, file, NULL);
            if (!text_starts(*name, path_name(bare)))
                continue;
            const char *suffix = *name + strlen(path_name(bare));
            if ((!kept_suffix || strcmp(suffix, kept_suffix) != 0) &&
                (*suffix ? file_is_own(path) : !path_is_link(path)))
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
    AUTO_FREE char *groups = path_join(folder, "groups");
    TRY(check_no_link(groups) ?: check_no_link(outer));
    TRY(folder_create(outer));
    for (int i = 0; i < FILE_COUNT; i++) {
        AUTO_FREE char *path = file_path(outer, i, suffix), *shown = file_path(inner, i, suffix);
        TRY(check_no_link(path));
        TRY(file_write(path, contents[i].items, contents[i].count));
        json_object_set_new(*ret, members[i], document_text(shown));
    }
    remove_files(outer, suffix ?: "");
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
    TRY(folder_check(report->folder));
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
        if (!json_object_get(current, *name) && is_id(*name))
            remove_group(groups, *name);
    return file_print(page, print_html, (void *)report);
}
