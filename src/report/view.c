#include "report/view.h"

#include "base/file.h"
#include "base/map.h"
#include "report/format.h"
#include "report/joins.h"
#include "report/roster.h"

struct view {
    const json_t *roster;
    const words_t *fresh;
    bool wants_latest;
    struct report *report;
    json_t *groups;   /* of all harnesses, by id */
    json_t *unproven; /* the ids of those that are */
};

static void view_free(struct view *view)
{
    json_decref(view->groups);
    json_decref(view->unproven);
}

static bool has_state(const json_t *group, const char *state)
{
    return !strcmp(group_state(group), state);
}

bool view_is_open(const json_t *part)
{
    return !has_state(part, "fixed");
}

static void set_state(json_t *group, const char *state)
{
    json_object_update_new(group, json_pack("{ss sb}", "state", state, "new",
                                            !strcmp(state, "new") || !strcmp(state, "regressed")));
}

static void add_count(json_t *to, const json_t *from, const char *name)
{
    size_t sum = member_count(to, name) + member_count(from, name);
    json_object_set_new(to, name, json_integer((json_int_t)sum));
}

static void move_path(json_t *object, const char *name, const char *harness)
{
    const char *path = document_string(object, name);
    if (*path)
        json_object_set_new(object, name, json_sprintf(HARNESSES_FOLDER "/%s/%s", harness, path));
}

static bool is_fresh(const struct view *view, const char *harness)
{
    for (size_t i = 0; view->fresh && i < view->fresh->count; i++)
        if (!strcmp(view->fresh->items[i], harness))
            return true;
    return !view->fresh;
}

static void take_groups(struct view *view, const struct report *own, const char *harness)
{
    AUTO_JSON json_t *groups = format_all_bugs(own);
    size_t index;
    json_t *group;
    json_array_foreach (groups, index, group) {
        const char *id = document_string(group, "id");
        json_t *reproducer = json_object_get(group, "reproducer");
        move_path(reproducer, "path", harness);
        move_path(reproducer, "original", harness);
        move_path(reproducer, "report", harness);
        json_object_set_new(group, "harness", document_text(harness));
        if (view_is_open(group) && !is_fresh(view, harness))
            set_state(group, "open");
        json_object_set(view->groups, id, group);
        if (document_lists(own->unproven, id))
            json_object_set(view->unproven, id, json_true());
    }
}

static void take_summary(struct view *view, json_t *own, const char *harness)
{
    static const char *const gaps[] = {"unseen", "unrun", "unjudged"};
    static const char *const settings[] = {"igor", "method", "seed", "effort", "source_map"};
    json_t *summary = view->report->summary, *item;
    size_t index;
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        add_count(summary, is_fresh(view, harness) ? own : NULL, gaps[i]);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (json_object_get(own, settings[i]))
            json_object_set(summary, settings[i], json_object_get(own, settings[i]));
    json_object_set(summary, "directory", json_object_get(own, "directory"));
    if (strcmp(document_string(own, "state"), "final") != 0 &&
        strcmp(document_string(summary, "state"), "provisional") != 0)
        json_object_set(summary, "state", json_object_get(own, "state"));
    json_array_foreach (json_object_get(own, "notes"), index, item)
        json_array_append_new(json_object_get(summary, "notes"),
                              json_sprintf("%s: %s", harness, json_string_value(item) ?: ""));
    json_array_foreach (json_object_get(own, "side_findings"), index, item) {
        move_path(item, "path", harness);
        json_array_append(json_object_get(summary, "side_findings"), item);
    }
    const char *before = document_string(summary, "command");
    json_object_set_new(
        summary, "command",
        json_sprintf("%s%s%s", before, *before ? "; " : "", document_string(own, "command")));
    json_array_append_new(json_object_get(summary, "harnesses"),
                          json_pack("{so sO? sO? sO?}", "name", document_text(harness), "command",
                                    json_object_get(own, "command"), "state",
                                    json_object_get(own, "state"), "binaries",
                                    json_object_get(own, "binaries")));
}

/* A harness whose first triage has failed, or has only begun, must not hide the others' bugs. */
static struct error *take_harness(struct view *view, const char *harness)
{
    AUTO_FREE char *folder = roster_harness_folder(view->report->folder, harness);
    AUTO(store_close) struct store *store = NULL;
    AUTO(report_deinit) struct report own = {0};
    TRY(store_open_folder(folder, STORE_READ, &store));
    struct error *error =
        view->wants_latest ? report_open_latest(folder, &own) : report_load(store, folder, &own);
    if (error && (own.summary || !own.groups))
        return error;
    error_destroy(error);
    own.summary = own.summary
                      ?: json_pack("{ss s[s] sI}", "state", "partial", "notes",
                                   "no triage of this harness has finished", "unseen",
                                   (json_int_t)own.rows.count);
    take_groups(view, &own, harness);
    take_summary(view, own.summary, harness);
    const char *name = document_string(
        json_array_get(json_object_get(view->report->summary, "harnesses"),
                       json_array_size(json_object_get(view->report->summary, "harnesses")) - 1),
        "name");
    vec_each (row, &own.rows) {
        row->harness = name;
        row->hash = view_hash(row->hash, harness);
        vec_append(&view->report->rows, row, 1);
    }
    own.rows.count = 0;
    return NULL;
}

static struct error *take_harnesses(struct view *view)
{
    AUTO(strings_free) strings_t names = {0};
    view->groups = json_object();
    view->unproven = json_object();
    view->report->summary =
        json_pack("{ss s[] s[] s[]}", "state", "final", "notes", "side_findings", "harnesses");
    TRY(roster_list_harnesses(view->report->folder, &names));
    vec_each (name, &names)
        TRY(take_harness(view, *name));
    return NULL;
}

struct error *view_list_groups(const char *folder, json_t **ret)
{
    AUTO(report_deinit) struct report report = {folder};
    AUTO(view_free) struct view view = {.report = &report};
    TRY(take_harnesses(&view));
    const char *id;
    json_t *group;
    *ret = json_array();
    json_object_foreach (view.groups, id, group)
        if (json_object_get(group, "reproducer")) /* a provisional one has none */
            json_array_append(*ret, group);
    return NULL;
}

/* By bug, arrays of its groups, the oldest first. */
static json_t *gather(const struct view *view)
{
    json_t *bugs = json_object(), *value;
    AUTO_JSON json_t *order = json_copy((json_t *)view->roster);
    const char *id;
    json_object_update_missing(order, view->groups);
    json_object_foreach (order, id, value) {
        const char *bug = joins_bug(view->roster, id);
        if (!json_object_get(view->groups, id))
            continue;
        if (!json_object_get(bugs, bug))
            json_object_set_new(bugs, bug, json_array());
        json_array_append(json_object_get(bugs, bug), json_object_get(view->groups, id));
    }
    return bugs;
}

enum standing { FIXED, UNPROVEN, CURRENT };

static enum standing standing_of(const struct view *view, const json_t *group)
{
    return !view_is_open(group)                                            ? FIXED
           : json_object_get(view->unproven, document_string(group, "id")) ? UNPROVEN
                                                                           : CURRENT;
}

/* The oldest of the groups that show the bug best. */
static json_t *choose_lead(const struct view *view, const json_t *groups)
{
    json_t *lead = json_array_get(groups, 0), *group;
    size_t index;
    json_array_foreach (groups, index, group)
        if (standing_of(view, group) > standing_of(view, lead))
            lead = group;
    return lead;
}

/* A bug is new only through the first harness that shows it, and fixed only once all say so. */
static const char *combine_states(const json_t *groups)
{
    const char *state = NULL;
    size_t index;
    const json_t *group;
    json_array_foreach (groups, index, group) {
        if (has_state(group, "regressed") || (!state && index && has_state(group, "new")))
            return "regressed";
        state = state ?: view_is_open(group) ? group_state(group) : NULL;
    }
    return state ?: "fixed";
}

static void add_sites(json_t *bug, const json_t *group)
{
    json_t *sites = json_object_get(bug, "sites"), *site, *known;
    size_t index, at;
    json_array_foreach (json_object_get(group, "sites"), index, site) {
        json_array_foreach (sites, at, known)
            if (json_equal(json_object_get(known, "kind"), json_object_get(site, "kind")) &&
                json_equal(json_object_get(known, "frame"), json_object_get(site, "frame")))
                break;
        if (at < json_array_size(sites))
            add_count(json_array_get(sites, at), site, "input_count");
        else
            json_array_append_new(sites, json_deep_copy(site));
    }
}

static json_t *describe_part(const struct view *view, const json_t *group)
{
    const char *id = document_string(group, "id");
    return json_pack("{sO ss ss sI sO? so?}", "name", json_object_get(group, "harness"), "id", id,
                     "state", group_state(group), "input_count",
                     (json_int_t)member_count(group, "input_count"), "witness",
                     json_object_get(json_object_get(view->roster, id), "witness"), "reproducer",
                     json_deep_copy(json_object_get(group, "reproducer")));
}

static json_t *combine(const struct view *view, const json_t *groups, const json_t *lead)
{
    const json_t *first = json_array_get(groups, 0), *group;
    json_t *bug = json_deep_copy(lead), *aliases = json_array(), *parts = json_array();
    size_t index;
    json_array_foreach (groups, index, group) {
        json_array_append_new(parts, describe_part(view, group));
        json_array_extend(aliases, json_object_get(group, "aliases"));
        if (index)
            json_array_append(aliases, json_object_get(group, "id"));
        if (group == lead || standing_of(view, group) != standing_of(view, lead))
            continue;
        add_count(bug, group, "input_count");
        add_count(bug, group, "stack_count");
        add_sites(bug, group);
    }
    json_object_del(bug, "witnesses");
    json_object_update_new(bug, json_pack("{sO sb so so}", "id", json_object_get(first, "id"),
                                          "ignored", member_flag(first, "ignored"), "aliases",
                                          aliases, "harnesses", parts));
    set_state(bug, combine_states(groups));
    return bug;
}

static bool goes_before(const json_t *a, const json_t *b)
{
    return (COMPARE(document_is_limit(b), document_is_limit(a))
                ?: COMPARE(member_count(a, "input_count"), member_count(b, "input_count"))) > 0;
}

static void insert_sorted(json_t *list, json_t *bug)
{
    size_t place = json_array_size(list);
    while (place && goes_before(bug, json_array_get(list, place - 1)))
        place--;
    json_array_insert_new(list, place, bug);
}

/* Two harnesses' own bugs may well have one title. */
static void make_title_distinct(json_t *bug, json_t *titles)
{
    const char *title = document_string(bug, "title");
    if (json_object_get(titles, title))
        json_object_set_new(bug, "title",
                            json_sprintf("%s (%s)", title, document_string(bug, "harness")));
    json_object_set(titles, document_string(bug, "title"), json_true());
}

/* `names` leads from a group's id to its bug's. */
static void rename_related(json_t *bug, const json_t *names)
{
    json_t *related = json_object_get(json_object_get(bug, "evidence"), "related");
    for (size_t i = json_array_size(related); i--;) {
        json_t *other = json_array_get(related, i),
               *name = json_object_get(names, document_string(other, "id"));
        if (!name || json_equal(name, json_object_get(bug, "id")))
            json_array_remove(related, i);
        else
            json_object_set(other, "id", name);
    }
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *x = a, *y = b;
    return strcmp(x->path, y->path) ?: strcmp(x->harness, y->harness);
}

struct error *view_load(const json_t *roster, const words_t *fresh, bool wants_latest,
                        struct report *report)
{
    AUTO(view_free) struct view view = {roster, fresh, wants_latest, report};
    TRY(take_harnesses(&view));
    json_t *lists[] = {[FIXED] = report->fixed, report->unproven, report->groups}, *groups, *group;
    AUTO_JSON json_t *bugs = gather(&view);
    AUTO_JSON json_t *names = json_object();
    AUTO_JSON json_t *titles = json_object();
    const char *id;
    size_t index;
    json_int_t regressed = 0;
    json_object_foreach (bugs, id, groups)
        json_array_foreach (groups, index, group)
            json_object_set(names, document_string(group, "id"),
                            json_object_get(json_array_get(groups, 0), "id"));
    json_object_foreach (bugs, id, groups) {
        const json_t *lead = choose_lead(&view, groups);
        json_t *bug = combine(&view, groups, lead);
        make_title_distinct(bug, titles);
        rename_related(bug, names);
        regressed += has_state(bug, "regressed");
        insert_sorted(lists[standing_of(&view, lead)], bug);
    }
    json_object_set_new(report->summary, "regressed", json_integer(regressed));
    vec_each (row, &report->rows)
        snprintf(row->bug.text, sizeof row->bug.text, "%s", document_string(names, row->bug.text));
    vec_sort(&report->rows, compare_rows);
    return NULL;
}
