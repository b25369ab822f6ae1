#include "ledger/life.h"

#include "explain/documents.h"
#include "ledger/ids.h"

struct error *life_examine(struct ledger *ledger, const struct map *joined,
                           const build_list_t *all_workers, absences_t *ret)
{
    AUTO(map_free) struct map present = {0};
    vec_each (verdict, &ledger->verdicts)
        map_add(&present, id_number(verdict->bug));
    map_each (entry, joined)
        map_add(&present, entry->key);
    return absences_examine(ledger, &present, all_workers, ret);
}

static struct error *record_absence(struct ledger *ledger, const struct absence *absence,
                                    const struct life_changes *changes)
{
    struct reported_bug *bug = absence->bug;
    if (absence->kind == ABSENCE_FIXED) {
        bug->state = REPORTED_FIXED;
        return reported_update(ledger->store, bug);
    }
    if (absence->kind == ABSENCE_UNRUN) {
        json_t *document = json_deep_copy(bug->document);
        json_object_update_new(
            document, json_pack("{sb ss sb}", "new", false, "state", "open", "unverified", true));
        json_array_append_new(changes->bugs, document);
    } else {
        AUTO_FREE char *note =
            xformat("%s (%s) was not seen, but is not known to be fixed: %s", bug->id.text,
                    document_string(bug->document, "title"), absence->reason);
        json_array_append_new(changes->notes, document_text(note));
    }
    return NULL;
}

struct error *life_record(struct ledger *ledger, const struct life_changes *changes)
{
    AUTO(map_free) struct map listed = {0};
    vec_each (absence, changes->absences)
        TRY(record_absence(ledger, absence, changes));
    size_t index;
    const json_t *document;
    json_array_foreach (changes->bugs, index, document)
        map_add(&listed, strtoull(document_string(document, "id"), NULL, 16));
    vec_each (bug, &ledger->bugs) {
        const uint64_t *successor = map_find(changes->joined, id_number(bug->id));
        if (successor) {
            TRY(ledger_retire(ledger, bug, id_from_number(*successor)));
        } else if (bug->state == REPORTED_RETIRED && map_find(&listed, id_number(bug->id))) {
            *bug = (struct reported_bug){bug->id, REPORTED_OPEN, .is_ignored = bug->is_ignored,
                                         .crash = bug->crash, .document = bug->document};
            TRY(reported_update(ledger->store, bug));
        }
    }
    vec_each (verdict, &ledger->verdicts) {
        const struct reported_bug *bug = ledger_bug(ledger, verdict->settled);
        if (verdict->outcome == OUTCOME_ERROR && bug && map_find(&listed, id_number(bug->id))) {
            verdict->bug = bug->id;
            verdict->crash = verdict->settled_crash ?: bug->crash;
        }
    }
    return NULL;
}
