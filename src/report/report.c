#include "report/report.h"

#include "base/text.h"
#include "explain/sources.h"
#include "report/command.h"
#include "report/format.h"
#include "report/patches.h"
#include "report/provisional.h"
#include "report/roster.h"
#include "report/view.h"

#include <unistd.h>

struct error *report_read_documents(struct store *store, struct report *ret)
{
    TRY(store_get(store, "summary", &ret->summary));
    TRY(results_list_bugs(store, BUGS_CURRENT, &ret->groups));
    TRY(results_list_bugs(store, BUGS_FIXED, &ret->fixed));
    return results_list_bugs(store, BUGS_UNPROVEN, &ret->unproven);
}

static struct error *load_project(struct store *store, const json_t *roster, const words_t *fresh,
                                  bool wants_latest, struct report *ret)
{
    AUTO_JSON json_t *directory = NULL;
    *ret = (struct report){ret->folder, .groups = json_array(), .fixed = json_array(),
                           .unproven = json_array()};
    TRY(view_load(roster, fresh, wants_latest, ret));
    TRY(store_get(store, DIRECTORY_SETTING, &directory));
    if (directory)
        json_object_set(ret->summary, "directory", json_array_get(directory, 0));
    return patches_attach(store, ret);
}

static struct error *load(struct store *store, const char *folder, const words_t *fresh,
                          bool wants_latest, struct report *ret)
{
    AUTO_JSON json_t *roster = NULL;
    *ret = (struct report){folder};
    TRY(store_get(store, ROSTER_SETTING, &roster));
    if (roster)
        return load_project(store, roster, fresh, wants_latest, ret);
    /* One transaction, so that a triage under way cannot publish in between. */
    TRY(store_hold(store));
    TRY(report_read_documents(store, ret));
    TRY(results_list_rows(store, &ret->rows));
    if ((wants_latest && store_has_writer(store)) || !ret->summary)
        TRY(provisional_overlay(store, ret));
    TRY(patches_attach(store, ret));
    TRY(store_commit(store));
    if (!ret->summary)
        return error_create("%s has no groups yet: its triage has not finished its replay. If that "
                            "triage was stopped, run it again to resume",
                            folder);
    json_t *lists[] = {ret->groups, ret->fixed, ret->unproven};
    const json_t *map = json_object_get(ret->summary, "source_map");
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        command_locate(lists[i], folder);
        sources_relocate(lists[i], map);
    }
    sources_relocate(json_object_get(ret->summary, "side_findings"), map);
    if (json_object_get(ret->summary, "built") || sources_map())
        report_check_sources(ret, ret->groups, json_object_get(ret->summary, "notes"));
    return NULL;
}

struct error *report_load(struct store *store, const char *folder, struct report *ret)
{
    return load(store, folder, NULL, false, ret);
}

struct error *report_open_latest(const char *folder, struct report *ret)
{
    AUTO(store_close) struct store *store = NULL;
    TRY(store_open_folder(folder, STORE_READ, &store));
    return load(store, folder, NULL, true, ret);
}

struct error *report_open_news(const char *folder, const words_t *harnesses, struct report *ret)
{
    AUTO(store_close) struct store *store = NULL;
    TRY(store_open_folder(folder, STORE_READ, &store));
    return load(store, folder, harnesses, false, ret);
}

struct error *report_open(const char *folder, struct report *ret)
{
    AUTO(store_close) struct store *store = NULL;
    TRY(store_open_folder(folder, STORE_READ, &store));
    return report_load(store, folder, ret);
}

void report_check_sources(const struct report *report, const json_t *bugs, json_t *notes)
{
    sources_check(bugs, json_number_value(json_object_get(report->summary, "built")), notes);
}

void report_deinit(struct report *report)
{
    json_decref(report->summary);
    json_decref(report->groups);
    json_decref(report->fixed);
    json_decref(report->unproven);
    rows_free(&report->rows);
}

static bool has_name(const json_t *group, const char *name)
{
    size_t index;
    const json_t *alias;
    json_array_foreach (json_object_get(group, "aliases"), index, alias)
        if (text_starts(json_string_value(alias) ?: "", name))
            return true;
    return text_starts(json_string_value(json_object_get(group, "id")) ?: "", name);
}

struct error *report_find_group(const struct report *report, const char *name, json_t **ret)
{
    size_t index, matches = 0;
    json_t *group;
    const json_t *lists[] = {report->groups, report->fixed, report->unproven};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_array_foreach (lists[i], index, group)
            if (*name && has_name(group, name)) {
                *ret = group;
                matches++;
            }
    if (matches == 1)
        return NULL;
    return error_create(matches ? "several groups start with '%s' in %s"
                                : "no group '%s' in %s; 'igor report' lists them",
                        name, report->folder);
}

struct error *report_need_reproducer(const struct report *report, const json_t *bug)
{
    AUTO_FREE char *path = group_file(report, bug, "path");
    if (!path)
        return error_create("%s has no reproducer yet; let a triage into %s finish",
                            document_string(bug, "id"), report->folder);
    return access(path, R_OK) ? error_os("cannot read the reproducer %s", path) : NULL;
}

struct error *report_format_named(const char *name, report_format **ret)
{
    static const struct {
        const char *name;
        report_format *print;
    } formats[] = {{"text", report_text},         {"tsv", report_tsv},   {"json", report_json},
                   {"markdown", report_markdown}, {"html", report_html}, {"sarif", report_sarif}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!strcmp(name, formats[i].name)) {
            *ret = formats[i].print;
            return NULL;
        }
    return error_usage("--format takes " REPORT_FORMAT_NAMES ", not '%s'", name);
}
