#include "ledger/counts.h"

#include "base/hash.h"
#include "explain/documents.h"
#include "explain/sources.h"
#include "ledger/ids.h"

enum { SHOWN_SITES = 20 };

struct tally {
    json_t *bug;
    size_t contents, files;
    double found_after;
    struct map crashes; /* a crash's key to its number of files */
};

typedef VEC(struct tally) tallies_t;

static json_int_t count_of(const json_t *site)
{
    return json_integer_value(json_object_get(site, "input_count"));
}

static int compare_sites(const void *a, const void *b)
{
    const struct map_entry *x = a, *y = b;
    return COMPARE(count_of((json_t *)y->value), count_of((json_t *)x->value))
               ?: COMPARE(x->key, y->key);
}

static void count_crash(const json_t *crash, size_t files, struct map *sites, struct map *stacks)
{
    json_t *stack = json_object_get(crash, "stack"), *frame = json_array_get(stack, 0);
    map_add(stacks, document_hash_stack(stack, SIZE_MAX));
    uint64_t *site =
        map_at(sites, hash_text(document_hash_stack(stack, 1), document_string(crash, "kind")));
    *site = *site
                ?: (uintptr_t)json_pack("{ss sO?}", "kind", document_string(crash, "kind"), "frame",
                                        frame);
    json_object_set_new((json_t *)*site, "input_count",
                        json_integer(count_of((json_t *)*site) + (json_int_t)files));
}

static struct error *describe(struct store *store, const struct tally *tally)
{
    AUTO(map_free) struct map sites = {0};
    AUTO(map_free) struct map stacks = {0};
    struct error *error = NULL;
    map_each (entry, &tally->crashes) {
        AUTO_JSON json_t *crash = NULL;
        error = error ?: results_get_crash(store, entry->key, &crash);
        count_crash(crash, entry->value, &sites, &stacks);
    }
    json_t *shown = json_array();
    if (sites.count)
        qsort(sites.entries, sites.count, sizeof *sites.entries, compare_sites);
    map_each (entry, &sites) {
        AUTO_JSON json_t *site = (json_t *)entry->value;
        if (json_array_size(shown) < SHOWN_SITES)
            json_array_append(shown, site);
    }
    json_object_update_new(
        tally->bug, json_pack("{sI sI so so}", "input_count", (json_int_t)tally->files,
                              "stack_count", (json_int_t)stacks.count, "found_after",
                              tally->found_after < 0 ? json_null() : json_real(tally->found_after),
                              "sites", shown));
    return error;
}

static struct error *count_members(struct store *store, tallies_t *tallies)
{
    AUTO(map_free) struct map by_id = {0};
    AUTO_VEC verdicts_t verdicts = {0};
    AUTO(rows_free) rows_t rows = {0};
    vec_each (tally, tallies)
        *map_at(&by_id, strtoull(document_string(tally->bug, "id"), NULL, 16)) = (uintptr_t)tally;
    TRY(results_list_verdicts(store, &verdicts));
    TRY(results_list_rows(store, &rows));
    vec_each (verdict, &verdicts) {
        struct tally *tally = (struct tally *)map_get(&by_id, id_number(verdict->bug));
        if (tally) {
            tally->contents++;
            map_add(&tally->crashes, verdict->crash);
        }
    }
    vec_each (row, &rows) {
        struct tally *tally = (struct tally *)map_get(&by_id, id_number(row->bug));
        const struct verdict *verdict = verdicts_find(&verdicts, row->hash);
        if (!tally || !verdict)
            continue;
        tally->files++;
        ++*map_at(&tally->crashes, verdict->crash);
        if (row->found_after >= 0 &&
            (tally->found_after < 0 || row->found_after < tally->found_after))
            tally->found_after = row->found_after;
    }
    return NULL;
}

static int compare_tallies(const void *a, const void *b)
{
    const struct tally *x = a, *y = b;
    return COMPARE(document_is_limit(x->bug), document_is_limit(y->bug)) ?: COMPARE(y->files, x->files)
               ?: strcmp(document_string(x->bug, "id"), document_string(y->bug, "id"));
}

struct error *counts_store_bugs(struct store *store, json_t *bugs)
{
    AUTO_VEC tallies_t tallies = {0};
    size_t index;
    json_t *bug;
    json_array_foreach (bugs, index, bug)
        vec_push(&tallies, {bug, .found_after = -1});
    struct error *error = count_members(store, &tallies) ?: results_clear_bugs(store);
    vec_each (tally, &tallies) {
        error = error ?: describe(store, tally);
        map_free(&tally->crashes);
    }
    TRY(error);
    sources_quote(bugs);
    vec_sort(&tallies, compare_tallies);
    vec_each (tally, &tallies)
        if (tally->contents)
            TRY(results_set_bug(store, tally->bug, tally - tallies.items));
    return NULL;
}
