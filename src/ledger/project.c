#include "ledger/project.h"

#include "base/file.h"
#include "base/text.h"
#include "inputs/own_files.h"
#include "ledger/decide.h"
#include "ledger/folder.h"
#include "ledger/ledger.h"
#include "report/format.h"
#include "report/joins.h"
#include "report/patches.h"
#include "report/view.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* A change to the roster. Triages of several harnesses may run at once, and take turns at this. */
struct change {
    const char *folder;
    int lock;
    struct store *store;
    json_t *roster;
    struct report report;
};

static void change_free(struct change *change)
{
    report_deinit(&change->report);
    json_decref(change->roster);
    store_close(&change->store);
    file_close(&change->lock);
}

static struct error *check_unused(struct store *store, const char *folder)
{
    AUTO(rows_free) rows_t rows = {0};
    AUTO_JSON json_t *summary = NULL;
    AUTO_FREE char *inner = path_join(folder, HARNESSES_FOLDER);
    TRY(results_list_rows(store, &rows) ?: store_get(store, "summary", &summary));
    if (rows.count || summary)
        return error_create("%s holds the triage of a single target, so it cannot take a harness. "
                            "Give another folder with -o",
                            folder);
    AUTO(strings_free) strings_t names = {0};
    if (path_is_taken(inner))
        TRY(folder_list(inner, &names));
    vec_each (name, &names) { /* shards may have been here */
        AUTO_FREE char *path = path_join(inner, *name);
        if (!own_files_are_in(path))
            return error_create("%s is in the way, and igor did not write it. Move it, or give "
                                "another folder with -o",
                                inner);
    }
    return NULL;
}

static struct error *begin(struct change *change)
{
    TRY(folder_check(change->folder) ?: folder_create(change->folder));
    change->lock = open(change->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (change->lock < 0 || flock(change->lock, LOCK_EX))
        return error_os("cannot lock %s", change->folder);
    TRY(store_open_folder(change->folder, STORE_CREATE, &change->store));
    TRY(store_get(change->store, ROSTER_SETTING, &change->roster));
    if (change->roster)
        return NULL;
    TRY(check_unused(change->store, change->folder));
    change->roster = json_object();
    return store_set(change->store, ROSTER_SETTING, change->roster) ?: store_commit(change->store);
}

static struct error *load(struct change *change)
{
    report_deinit(&change->report);
    return report_load(change->store, change->folder, &change->report);
}

static struct error *finish(struct change *change)
{
    TRY(store_set(change->store, ROSTER_SETTING, change->roster) ?: store_commit(change->store));
    return load(change) ?: folder_finish(&change->report);
}

static struct error *read_roster(const char *folder, json_t **ret)
{
    AUTO(store_close) struct store *store = NULL;
    return store_open_folder(folder, STORE_READ, &store) ?: store_get(store, ROSTER_SETTING, ret);
}

bool project_exists(const char *folder)
{
    AUTO_JSON json_t *roster = NULL;
    error_destroy(read_roster(folder, &roster));
    return roster;
}

struct error *project_refuse(struct store *store, const char *folder)
{
    AUTO_JSON json_t *roster = NULL;
    TRY(store_get(store, ROSTER_SETTING, &roster));
    return roster ? error_usage("%s holds several harnesses; say which with --harness NAME, or "
                                "give their build folder with --oss-fuzz DIR",
                                folder)
                  : NULL;
}

struct error *project_enter(const char *folder, const char *harness)
{
    AUTO(change_free) struct change change = {folder, -1};
    AUTO(store_close) struct store *store = NULL;
    AUTO_FREE char *all = path_join(folder, HARNESSES_FOLDER), *own = path_join(all, harness);
    TRY(begin(&change));
    if (path_is_link(all) || path_is_link(own))
        return error_create("%s is a link, which igor does not write through",
                            path_is_link(all) ? all : own);
    TRY(folder_check(own) ?: store_open_folder(own, STORE_CREATE, &store));
    AUTO_JSON json_t *setting = json_pack("{ss s[]}", "name", harness, "taken");
    const char *id;
    json_t *entry;
    json_object_foreach (change.roster, id, entry)
        if (strcmp(document_string(entry, "harness"), harness) != 0)
            json_array_append_new(json_object_get(setting, "taken"), json_string(id));
    return store_set(store, HARNESS_SETTING, setting) ?: store_commit(store);
}

struct error *project_update(const char *folder)
{
    AUTO(change_free) struct change change = {folder, -1};
    AUTO_JSON json_t *groups = NULL;
    TRY(begin(&change));
    TRY(view_list_groups(folder, &groups));
    joins_update(change.roster, groups);
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_JSON json_t *directory = json_pack("[o]", document_text(here));
    TRY(store_set(change.store, DIRECTORY_SETTING, directory));
    return finish(&change);
}

/* Appends the bug's groups in its harnesses to an array. */
static struct error *find_parts(struct change *change, const char *name, json_t *ret)
{
    json_t *bug;
    TRY(report_find_group(&change->report, name, &bug));
    json_array_extend(ret, json_object_get(bug, "harnesses"));
    return NULL;
}

static struct error *begin_decision(struct change *change, char *const *bugs, size_t count,
                                    json_t *ret_parts)
{
    AUTO_JSON json_t *groups = NULL;
    TRY(begin(change) ?: view_list_groups(change->folder, &groups));
    joins_update(change->roster, groups);
    TRY(finish(change));
    for (size_t i = 0; i < count; i++)
        TRY(find_parts(change, bugs[i], ret_parts));
    return NULL;
}

struct error *project_merge(const char *folder, char *const *bugs, size_t count)
{
    AUTO(change_free) struct change change = {folder, -1};
    AUTO_JSON json_t *parts = json_array();
    TRY(begin_decision(&change, bugs, count, parts));
    const char *first = document_string(json_array_get(parts, 0), "id");
    size_t index, joined = 1;
    const json_t *part;
    json_array_foreach (parts, index, part)
        joined += joins_link(change.roster, first, document_string(part, "id"), "decision");
    if (joined == 1)
        return error_usage("merge takes two or more different groups");
    printf("%zu groups are now %s\n", joined, joins_bug(change.roster, first));
    return finish(&change);
}

static struct error *split_harness(const char *folder, const json_t *part, char *const *inputs,
                                   size_t count)
{
    AUTO_FREE char *own = roster_harness_folder(folder, document_string(part, "name"));
    return decide_split(own, document_string(part, "id"), inputs, count);
}

struct error *project_split(const char *folder, const char *bug, char *const *inputs, size_t count)
{
    AUTO(change_free) struct change change = {folder, -1};
    AUTO_JSON json_t *parts = json_array();
    TRY(begin_decision(&change, (char *[]){(char *)bug}, 1, parts));
    size_t index;
    const json_t *part;
    if (count || json_array_size(parts) == 1) {
        struct error *error = NULL;
        json_array_foreach (parts, index, part) {
            error_destroy(error);
            error = split_harness(folder, part, inputs, count);
            if (!error)
                break;
        }
        return error ?: finish(&change);
    }
    joins_part(change.roster, document_string(json_array_get(parts, 0), "id"));
    json_array_foreach (parts, index, part)
        printf("%s is now a group of %s alone\n", document_string(part, "id"),
               document_string(part, "name"));
    return finish(&change);
}

static struct error *ignore_part(const char *folder, const json_t *part, bool is_ignored)
{
    AUTO(store_close) struct store *store = NULL;
    AUTO_FREE char *own = roster_harness_folder(folder, document_string(part, "name"));
    TRY(store_open_folder(own, STORE_WRITE, &store));
    return results_set_ignored(store, document_string(part, "id"), is_ignored)
               ?: store_commit(store);
}

struct error *project_ignore(const char *folder, char *const *bugs, size_t count, bool is_ignored)
{
    AUTO(change_free) struct change change = {folder, -1};
    AUTO_JSON json_t *parts = json_array();
    TRY(begin_decision(&change, bugs, count, parts));
    for (size_t i = 0; i < json_array_size(parts); i++)
        TRY(ignore_part(folder, json_array_get(parts, i), is_ignored));
    decide_say_ignored(count, is_ignored);
    return finish(&change);
}

struct error *project_record_patches(const char *folder, json_t *patches)
{
    AUTO(change_free) struct change change = {folder, -1};
    AUTO_JSON json_t *records = NULL;
    TRY(begin(&change) ?: store_get(change.store, PATCHES_SETTING, &records));
    records = records ?: json_object();
    const char *id;
    json_t *patch;
    json_object_foreach (patches, id, patch)
        json_object_set_new(records, id, patches_record(id, patch, json_array()));
    return store_set(change.store, PATCHES_SETTING, records) ?: finish(&change);
}
