#include "report/patches.h"

#include "base/file.h"
#include "base/text.h"
#include "report/format.h"

json_t *patches_record(const char *id, const json_t *patch, json_t *joined)
{
    return json_pack("{so sO sO? sO so}", "path", json_sprintf("patches/%s.patch", id), "summary",
                     json_object_get(patch, "summary"), "tried", json_object_get(patch, "tried"),
                     "cures", json_object_get(patch, "cures"), "joined", joined);
}

/* The bug that an id leads to now, or NULL. */
static json_t *find_bug(const struct report *report, const char *id)
{
    json_t *bug = NULL;
    error_destroy(report_find_group(report, id, &bug));
    return bug;
}

static void add_once(json_t *object, const char *name, const char *id)
{
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_array());
    json_t *ids = json_object_get(object, name);
    for (size_t i = 0; i < json_array_size(ids); i++)
        if (!strcmp(json_string_value(json_array_get(ids, i)), id))
            return;
    json_array_append_new(ids, json_string(id));
}

static void attach(const struct report *report, json_t *bug, const json_t *record)
{
    json_t *patch = json_deep_copy(record), *id;
    size_t index;
    json_object_set_new(patch, "cures", json_array());
    json_array_foreach (json_object_get(record, "cures"), index, id) {
        json_t *other = find_bug(report, json_string_value(id) ?: "");
        if (other && other != bug) {
            add_once(patch, "cures", document_string(other, "id"));
            add_once(other, "cured_by", document_string(bug, "id"));
        }
    }
    json_object_set_new(bug, "patch", patch);
}

struct error *patches_attach(struct store *store, struct report *report)
{
    AUTO_JSON json_t *records = NULL;
    AUTO_JSON json_t *bugs = format_all_bugs(report);
    TRY(store_get(store, PATCHES_SETTING, &records));
    size_t index;
    json_t *bug;
    /* A decision stores the documents as it has loaded them. */
    json_array_foreach (bugs, index, bug) {
        json_object_del(bug, "patch");
        json_object_del(bug, "cured_by");
    }
    json_array_foreach (bugs, index, bug) {
        const json_t *record = json_object_get(records, document_string(bug, "id"));
        AUTO_FREE char *path = path_join(report->folder, document_string(record, "path"));
        if (record && path_is_taken(path))
            attach(report, bug, record);
    }
    return NULL;
}

static void add_ids(bytes_t *text, const char *before, const json_t *ids, const char *after)
{
    size_t count = json_array_size(ids);
    for (size_t i = 0; i < count; i++) {
        const char *gap = i + 1 < count ? ", " : " and ";
        text_append(text, "%s%s", i ? gap : before, json_string_value(json_array_get(ids, i)));
    }
    if (count)
        text_append(text, "%s", after);
}

char *patches_describe(const struct report *report, const json_t *bug)
{
    const json_t *patch = json_object_get(bug, "patch");
    bytes_t text = {0};
    if (patch) {
        AUTO_FREE char *path = path_join(report->folder, document_string(patch, "path"));
        text_append(&text, "A tested proposal is in %s: %s.", path,
                    document_string(patch, "summary"));
        add_ids(&text, " It also cures ", json_object_get(patch, "cures"), ".");
    }
    if (!json_array_size(json_object_get(patch, "cures")))
        add_ids(&text, patch ? " The patch for " : "It is cured by the patch for ",
                json_object_get(bug, "cured_by"), patch ? " cures this group too." : ".");
    return text.count ? text_finish(&text) : NULL;
}

char *patches_explain_join(const json_t *bug)
{
    bytes_t text = {0};
    add_ids(&text, "One change at one place, the group's patch, also cured ",
            json_object_get(json_object_get(bug, "patch"), "joined"), ", so igor joined them.");
    return text.count ? text_finish(&text) : NULL;
}
