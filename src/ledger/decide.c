#include "ledger/decide.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "explain/sources.h"
#include "inputs/findings.h"
#include "ledger/counts.h"
#include "ledger/folder.h"
#include "ledger/ids.h"
#include "ledger/ledger.h"
#include "report/patches.h"
#include "store/files.h"

#include <inttypes.h>

struct decision {
    struct store *store;
    struct report report;
    struct ledger ledger;
    struct map taken; /* ids */
};

static void decision_free(struct decision *decision)
{
    report_deinit(&decision->report);
    ledger_free(&decision->ledger);
    map_free(&decision->taken);
    store_close(&decision->store);
}

static struct error *begin(struct decision *decision, const char *folder)
{
    TRY(store_open_folder(folder, STORE_WRITE, &decision->store));
    TRY(report_load(decision->store, folder, &decision->report));
    if (!strcmp(document_string(decision->report.summary, "state"), "provisional"))
        return error_create("the groups in %s are provisional; let their triage finish first",
                            folder);
    TRY(ledger_load(&decision->ledger, decision->store));
    ledger_list_ids(&decision->ledger, &decision->taken);
    return store_hold(decision->store);
}

static struct error *finish(struct decision *decision, bool has_regrouped)
{
    struct report *report = &decision->report;
    if (has_regrouped) {
        json_object_del(report->summary, "similarity"); /* it is of the groups as they were */
        TRY(counts_store_bugs(decision->store, report->groups));
        TRY(store_set(decision->store, "summary", report->summary));
        TRY(reported_settle_decision(decision->store));
    }
    TRY(store_commit(decision->store));
    report_deinit(report);
    TRY(report_load(decision->store, report->folder, report));
    return folder_finish(report);
}

static struct error *find_id(const struct decision *decision, const char *name, json_t **group,
                             uint64_t *ret)
{
    TRY(report_find_group(&decision->report, name, group));
    *ret = strtoull(document_string(*group, "id"), NULL, 16);
    vec_each (verdict, &decision->ledger.verdicts)
        if (id_number(verdict->bug) == *ret)
            return NULL;
    return error_create("no input shows %s now, so it has none to move",
                        document_string(*group, "id"));
}

static struct error *pin(struct decision *decision, struct verdict *verdict, uint64_t id)
{
    verdict->bug = verdict->pinned = id_from_number(id);
    return results_set_verdict(decision->store, verdict);
}

/* What the triage found out about the group was about other inputs. */
static void withdraw_evidence(json_t *group)
{
    json_object_update_new(
        json_object_get(group, "evidence"),
        json_pack("{ss ss sn s[s]}", "confidence", "low", "reason", "not tested", "trial", "shared",
                  "its inputs were chosen with 'igor group'; the next triage examines them"));
}

/* Into the first. */
static struct error *merge(struct decision *decision, const struct map *ids)
{
    vec_each (verdict, &decision->ledger.verdicts)
        if (map_find(ids, id_number(verdict->bug)))
            TRY(pin(decision, verdict, ids->entries[0].key));
    vec_each (bug, &decision->ledger.bugs)
        if (id_number(bug->id) != ids->entries[0].key && map_find(ids, id_number(bug->id)))
            TRY(ledger_retire(&decision->ledger, bug, id_from_number(ids->entries[0].key)));
    return NULL;
}

struct error *decide_merge(const char *folder, char *const *groups, size_t count)
{
    AUTO(decision_free) struct decision decision = {0};
    AUTO(map_free) struct map ids = {0};
    TRY(begin(&decision, folder));
    for (size_t i = 0; i < count; i++) {
        json_t *group;
        uint64_t id = 0;
        TRY(find_id(&decision, groups[i], &group, &id));
        map_add(&ids, id);
        withdraw_evidence(group);
    }
    if (ids.count < 2)
        return error_usage("merging takes two or more different groups");
    TRY(merge(&decision, &ids));
    TRY(finish(&decision, true));
    printf("merged %zu groups into %s\n", ids.count, id_from_number(ids.entries[0].key).text);
    return NULL;
}

/* All that the stored crash tells. */
static json_t *describe_failure(json_t *bug)
{
    json_t *frame = json_array_get(json_object_get(bug, "stack"), 0);
    bytes_t text = {0};
    sources_quote(frame);
    text_append(&text, "The run fails with %s", document_string(bug, "title"));
    if (*document_string(frame, "file"))
        text_append(&text, ", at %s:%lld", path_name(document_string(frame, "file")),
                    json_integer_value(json_object_get(frame, "line")));
    if (*document_string(frame, "source"))
        text_append(&text, " (`%s`)", document_string(frame, "source"));
    text_append(&text, ". You have split this group off; the next triage follows its values.");
    AUTO_FREE char *whole = text_finish(&text);
    return json_pack("{ss s[]}", "text", whole, "steps");
}

/* Without the target at hand, a new group's reproducer is one of its inputs as it is. */
static struct error *describe_anew(struct decision *decision, const struct verdict *verdict,
                                   json_t *ret)
{
    AUTO_JSON json_t *crash = NULL;
    AUTO_JSON json_t *reproducer = NULL;
    AUTO_VEC bytes_t input = {0};
    TRY(results_get_crash(decision->store, verdict->crash, &crash));
    TRY(files_read(decision->store, verdict->hash, &input));
    suffix_t suffix;
    TRY(files_read_suffix(decision->store, verdict->hash, suffix));
    TRY(folder_write_group(
        decision->report.folder, verdict->bug,
        json_string_value(json_object_get(decision->report.summary, "suffix")) ?: suffix, &input,
        &input, "Run the triage again for this group's report and reduced reproducer.\n",
        &reproducer));
    json_object_clear(ret);
    json_object_update_new(ret, json_pack("{ss sf sb ss sO so}", "id", verdict->bug.text, "rate",
                                          verdict->rate, "new", false, "state", "open",
                                          "reproducer", reproducer, "lead",
                                          json_sprintf("%016" PRIx64, verdict->hash)));
    json_object_update_new(ret, document_bug(crash, verdict->outcome, 1));
    json_object_set_new(ret, "diagnosis", describe_failure(ret));
    return NULL;
}

/* `parts` maps the contents that leave the group to a number for each new group. */
static struct error *split(struct decision *decision, json_t *group, uint64_t id,
                           const struct map *parts)
{
    AUTO(map_free) struct map new_ids = {0};
    const struct verdict *staying = NULL;
    vec_each (verdict, &decision->ledger.verdicts)
        staying = !staying && id_number(verdict->bug) == id && !map_find(parts, verdict->hash)
                      ? verdict
                      : staying;
    if (!staying || !parts->count)
        return error_create(staying ? "all of its inputs crash under one stack; name those to move"
                                    : "that would leave the group empty");
    vec_each (verdict, &decision->ledger.verdicts) {
        const uint64_t *part = map_find(parts, verdict->hash);
        if (id_number(verdict->bug) != id)
            continue;
        uint64_t *new_id = part ? map_at(&new_ids, *part) : &id;
        bool is_first = !*new_id;
        *new_id =
            *new_id
                ?: id_number(ledger_create_id(&decision->ledger, verdict->hash, &decision->taken));
        TRY(pin(decision, verdict, *new_id));
        if (is_first) {
            json_array_append_new(decision->report.groups, json_object());
            TRY(describe_anew(decision, verdict,
                              json_array_get(decision->report.groups,
                                             json_array_size(decision->report.groups) - 1)));
        }
    }
    withdraw_evidence(group);
    if (map_find(parts, strtoull(document_string(group, "lead"), NULL, 16)))
        TRY(describe_anew(decision, staying, group));
    TRY(finish(decision, true));
    map_each (entry, &new_ids)
        printf("split %s off %s\n", id_from_number(entry->value).text, id_from_number(id).text);
    return NULL;
}

/* All but those that are like the group's own crash in their top `depth` frames. */
static struct error *part_by_frames(struct decision *decision, const json_t *group, uint64_t id,
                                    size_t depth, struct map *ret)
{
    uint64_t own = document_hash_stack(json_object_get(group, "stack"), depth);
    AUTO(map_free) struct map stacks = {0};
    vec_each (verdict, &decision->ledger.verdicts) {
        if (id_number(verdict->bug) != id)
            continue;
        AUTO_JSON json_t *crash = NULL;
        TRY(results_get_crash(decision->store, verdict->crash, &crash));
        uint64_t stack = document_hash_stack(json_object_get(crash, "stack"), depth);
        own = verdict->hash == strtoull(document_string(group, "lead"), NULL, 16) ? stack : own;
        *map_at(&stacks, verdict->hash) = stack;
    }
    map_each (entry, &stacks)
        if (entry->value != own)
            *map_at(ret, entry->key) = entry->value;
    return NULL;
}

static struct error *part_by_inputs(struct decision *decision, uint64_t id, char *const *inputs,
                                    size_t count, struct map *ret)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *location = findings_location(inputs[i]);
        uint64_t hash = 0;
        TRY(files_find(decision->store, location, inputs[i], &hash));
        size_t position = vec_count_at_most(&decision->ledger.verdicts, hash);
        if (!hash || !position ||
            id_number(decision->ledger.verdicts.items[position - 1].bug) != id)
            return error_create("%s is no input of group %s; 'igor report --format tsv' lists them",
                                inputs[i], id_from_number(id).text);
        map_add(ret, hash);
    }
    return NULL;
}

struct error *decide_split(const char *folder, const char *name, char *const *inputs, size_t count)
{
    AUTO(decision_free) struct decision decision = {0};
    AUTO(map_free) struct map parts = {0};
    json_t *group;
    uint64_t id = 0;
    TRY(begin(&decision, folder));
    TRY(find_id(&decision, name, &group, &id));
    TRY(count ? part_by_inputs(&decision, id, inputs, count, &parts)
              : part_by_frames(&decision, group, id, 1, &parts));
    if (!parts.count)
        TRY(part_by_frames(&decision, group, id, SIZE_MAX, &parts));
    return error_wrap(split(&decision, group, id, &parts), "cannot split %s", name);
}

void decide_say_ignored(size_t count, bool is_ignored)
{
    printf("%zu group%s %s\n", count, count == 1 ? " is" : "s are",
           is_ignored ? "now ignored" : "no longer ignored");
}

struct error *decide_ignore(const char *folder, char *const *groups, size_t count, bool is_ignored)
{
    AUTO(decision_free) struct decision decision = {0};
    TRY(begin(&decision, folder));
    for (size_t i = 0; i < count; i++) {
        json_t *group;
        TRY(report_find_group(&decision.report, groups[i], &group));
        TRY(results_set_ignored(decision.store, document_string(group, "id"), is_ignored));
    }
    TRY(finish(&decision, false));
    decide_say_ignored(count, is_ignored);
    return NULL;
}

/* Whether a group has inputs, and only the triage has put them there. */
static bool is_undecided(const struct decision *decision, uint64_t id)
{
    size_t inputs = 0, pinned = 0;
    vec_each (verdict, &decision->ledger.verdicts) {
        inputs += id_number(verdict->bug) == id;
        pinned += id_number(verdict->bug) == id && *verdict->pinned.text;
    }
    return inputs && !pinned;
}

/* `joined` gains the ids that retire. */
static struct error *join_cured(struct decision *decision, const char *id, const json_t *cures,
                                json_t *joined)
{
    static const char basis[] = "one patch cured every input";
    AUTO(map_free) struct map ids = {0};
    size_t index;
    json_t *other, *group;
    map_add(&ids, strtoull(id, NULL, 16));
    if (!is_undecided(decision, ids.entries[0].key))
        return NULL;
    json_array_foreach (cures, index, other) {
        uint64_t number = strtoull(json_string_value(other), NULL, 16);
        if (!is_undecided(decision, number))
            continue;
        map_add(&ids, number);
        json_array_append(joined, other);
        printf("%s joins %s: one change at one place cures both.\n", json_string_value(other), id);
    }
    if (ids.count == 1)
        return NULL;
    TRY(report_find_group(&decision->report, id, &group));
    json_object_update_new(json_object_get(group, "evidence"),
                           json_pack("{ss ss ss sn s[]}", "confidence", "high", "reason", basis,
                                     "basis", basis, "trial", "shared"));
    return merge(decision, &ids);
}

struct error *decide_patches(const char *folder, json_t *patches)
{
    AUTO(decision_free) struct decision decision = {0};
    AUTO_JSON json_t *records = NULL;
    TRY(begin(&decision, folder));
    TRY(store_get(decision.store, PATCHES_SETTING, &records));
    records = records ?: json_object();
    bool has_regrouped = false;
    const char *id;
    json_t *patch;
    json_object_foreach (patches, id, patch) {
        json_t *joined =
            json_incref(json_object_get(json_object_get(records, id), "joined")) ?: json_array();
        size_t before = json_array_size(joined);
        json_object_set_new(records, id, patches_record(id, patch, joined));
        if (json_is_true(json_object_get(patch, "is_one_change")))
            TRY(join_cured(&decision, id, json_object_get(patch, "cures"), joined));
        has_regrouped |= json_array_size(joined) > before;
    }
    TRY(store_set(decision.store, PATCHES_SETTING, records));
    return finish(&decision, has_regrouped);
}
