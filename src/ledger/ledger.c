#include "ledger/ledger.h"

#include "explain/documents.h"
#include "ledger/ids.h"
#include "store/files.h"

struct error *ledger_load(struct ledger *ledger, struct store *store)
{
    ledger->store = store;
    TRY(store_get(store, HARNESS_SETTING, &ledger->harness));
    TRY(files_hold_again(store));
    TRY(results_list_verdicts(store, &ledger->verdicts));
    TRY(reported_list(store, &ledger->bugs));
    vec_each (bug, &ledger->bugs)
        *map_at(&ledger->by_id, id_number(bug->id)) = (uintptr_t)bug;
    return NULL;
}

void ledger_free(struct ledger *ledger)
{
    map_each (entry, &ledger->crashes)
        json_decref((json_t *)entry->value);
    map_free(&ledger->crashes);
    json_decref(TAKE(ledger->frames));
    json_decref(TAKE(ledger->harness));
    map_free(&ledger->by_id);
    reported_free(&ledger->bugs);
    vec_free(&ledger->verdicts);
}

struct reported_bug *ledger_bug(const struct ledger *ledger, struct bug_id id)
{
    struct reported_bug *bug = (struct reported_bug *)map_get(&ledger->by_id, id_number(id));
    return bug && bug->state == REPORTED_RETIRED
               ? (struct reported_bug *)map_get(&ledger->by_id, id_number(bug->successor))
               : bug;
}

struct error *ledger_retire(struct ledger *ledger, struct reported_bug *bug,
                            struct bug_id successor)
{
    bug->state = REPORTED_RETIRED;
    vec_each (other, &ledger->bugs)
        if (other == bug || id_number(other->successor) == id_number(bug->id)) {
            other->successor = successor;
            TRY(reported_update(ledger->store, other));
        }
    return NULL;
}

void ledger_list_ids(const struct ledger *ledger, struct map *ret)
{
    vec_each (bug, &ledger->bugs)
        map_add(ret, id_number(bug->id));
    vec_each (verdict, &ledger->verdicts)
        map_add(ret, id_number(verdict->pinned));
    const json_t *taken = json_object_get(ledger->harness, "taken");
    for (size_t i = 0; i < json_array_size(taken); i++)
        map_add(ret, strtoull(json_string_value(json_array_get(taken, i)) ?: "", NULL, 16));
}

struct bug_id ledger_create_id(const struct ledger *ledger, uint64_t fingerprint, struct map *taken)
{
    const char *harness = document_string(ledger->harness, "name");
    return id_create(*harness ? hash_text(fingerprint, harness) : fingerprint, taken);
}

/* Thousands of stacks are made of a few hundred frames. */
static void share_frames(struct ledger *ledger, json_t *stack)
{
    ledger->frames = ledger->frames ?: json_object();
    for (size_t i = 0; i < json_array_size(stack); i++) {
        AUTO_FREE char *text = json_dumps(json_array_get(stack, i), JSON_COMPACT);
        json_t *known = json_object_get(ledger->frames, text);
        if (known)
            json_array_set(stack, i, known);
        else
            json_object_set(ledger->frames, text, json_array_get(stack, i));
    }
}

struct error *ledger_crash(struct ledger *ledger, uint64_t key, const json_t **ret)
{
    if (key && map_add(&ledger->crashes, key)) {
        json_t *document;
        TRY(results_get_crash(ledger->store, key, &document));
        share_frames(ledger, json_object_get(document, "stack"));
        *map_at(&ledger->crashes, key) = (uintptr_t)document;
    }
    *ret = (const json_t *)map_get(&ledger->crashes, key);
    return NULL;
}

struct error *ledger_earlier_crash(struct ledger *ledger, const struct reported_bug *bug,
                                   const struct verdict *verdict, const json_t **ret)
{
    const json_t *document = bug->document;
    bool is_known =
        verdict && verdict->settled_crash && ledger_bug(ledger, verdict->settled) == bug;
    TRY(ledger_crash(ledger, is_known ? verdict->settled_crash : bug->crash, ret));
    *ret = *ret ?: document;
    return NULL;
}

struct verdict *ledger_lead(const struct ledger *ledger, const struct reported_bug *bug)
{
    return verdicts_find(&ledger->verdicts,
                         strtoull(document_string(bug->document, "lead"), NULL, 16));
}

size_t ledger_depth(const struct reported_bug *bug)
{
    return json_integer_value(json_object_get(bug->document, "depth"));
}

void ledger_rank_inputs(const struct ledger *ledger, u64s_t *ret)
{
    vec_each (verdict, &ledger->verdicts)
        vec_push(ret, verdict->last_triage ? 2 * verdict->last_triage + 1 : 0);
    vec_each (bug, &ledger->bugs) {
        const struct verdict *lead = ledger_lead(ledger, bug);
        if (lead && lead->last_triage && bug->state != REPORTED_RETIRED)
            ret->items[lead - ledger->verdicts.items] =
                bug->state == REPORTED_FIXED ? 1 : 2 * lead->last_triage;
    }
}
