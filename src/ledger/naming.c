/* A group takes the id that most of its inputs had before, so ids survive new inputs, moved files
 * and rebuilds. A group of inputs never seen before gets an id from the names of its functions,
 * which is likely to be the same in another folder too. */
#include "ledger/naming.h"

#include "base/poll.h"
#include "ledger/ids.h"

#define LABEL_OF_ID(number) (1UL << 63 | (number))

static const struct verdict *verdict_of(const struct naming *naming, uint64_t hash)
{
    static const struct verdict none;
    size_t position = vec_count_at_most(&naming->verdicts, hash);
    return position && naming->verdicts.items[position - 1].hash == hash
               ? &naming->verdicts.items[position - 1]
               : &none;
}

static void find_merging_labels(const struct naming *naming, struct map *ret)
{
    AUTO(map_free) struct map first_ids = {0};
    vec_each (sighting, &naming->sightings) {
        uint64_t id = id_number(verdict_of(naming, sighting->hash)->settled),
                 *first = map_at(&first_ids, sighting->label);
        *first = *first ?: id;
        if (id && id != *first && naming->options.keeps_apart)
            map_add(ret, sighting->label);
    }
}

/* An input that is not bound goes with the bound inputs of its group that it is most like. */
static void respect_decisions(struct naming *naming)
{
    AUTO(poll_free) struct poll poll = {0};
    AUTO(map_free) struct map merging = {0};
    find_merging_labels(naming, &merging);
    for (int assigns = 0; assigns < 2; assigns++)
        vec_each (sighting, &naming->sightings) {
            const struct verdict *verdict = verdict_of(naming, sighting->hash);
            bool stays = naming->options.is_provisional || map_find(&merging, sighting->label);
            uint64_t id = id_number(verdict->pinned) ?: stays ? id_number(verdict->settled) : 0;
            for (size_t i = 0; i <= LIKENESS_COUNT; i++) {
                uint64_t key =
                    hash_number(sighting->label, i < LIKENESS_COUNT ? sighting->likenesses[i] : 0);
                if (assigns)
                    id = id ?: poll_winner(&poll, key);
                else if (id)
                    poll_vote(&poll, key, id);
            }
            if (assigns)
                sighting->label = id ? LABEL_OF_ID(id) : sighting->label & ~LABEL_OF_ID(0);
        }
}

struct error *naming_partition(struct naming *naming, struct store *store)
{
    TRY(results_list_verdicts(store, &naming->verdicts));
    TRY(ids_in_use(store, &naming->verdicts, &naming->taken));
    respect_decisions(naming);
    AUTO(map_free) struct map numbers = {0};
    vec_each (sighting, &naming->sightings)
        sighting->candidate = map_number(&numbers, sighting->label);
    return NULL;
}

struct claim {
    uint64_t rank, id;
    struct candidate *candidate;
};

static int compare_claims(const void *a, const void *b)
{
    const struct claim *x = a, *y = b;
    return COMPARE(x->rank, y->rank)
               ?: COMPARE(x->id, y->id) ?: COMPARE(x->candidate, y->candidate);
}

static void inherit_ids(struct naming *naming)
{
    AUTO_VEC VEC(struct claim) claims = {0};
    AUTO(map_free) struct map given = {0};
    AUTO(map_free) struct map counts = {0};
    vec_each (candidate, &naming->candidates)
        candidate->is_new = true;
    vec_each (sighting, &naming->sightings) {
        struct candidate *candidate = &naming->candidates.items[sighting->candidate];
        uint64_t id = id_number(verdict_of(naming, sighting->hash)->settled);
        candidate->is_decided = sighting->label >> 63;
        candidate->is_new &= !id && !candidate->is_decided;
        if (candidate->is_decided) {
            candidate->id = id_from_number(sighting->label);
            map_add(&given, id_number(candidate->id));
        }
        ++*map_at(&counts, sighting->candidate << 32 | id);
    }
    map_each (entry, &counts)
        vec_push(&claims, {~entry->value, (uint32_t)entry->key,
                           &naming->candidates.items[entry->key >> 32]});
    vec_sort(&claims, compare_claims);
    vec_each (claim, &claims)
        if (claim->id && !*claim->candidate->id.text && map_add(&given, claim->id))
            claim->candidate->id = id_from_number(claim->id);
}

/* Groups with one fingerprint get their ids in the order of their lines, which edits elsewhere
 * keep. */
static void create_ids(struct naming *naming)
{
    AUTO_VEC VEC(struct claim) claims = {0};
    vec_each (candidate, &naming->candidates)
        if (!*candidate->id.text)
            vec_push(&claims, {candidate->rank, candidate->fingerprint, candidate});
    vec_sort(&claims, compare_claims);
    vec_each (claim, &claims)
        claim->candidate->id = id_create(claim->id, &naming->taken);
}

void naming_give_ids(struct naming *naming)
{
    inherit_ids(naming);
    create_ids(naming);
}

void naming_free(struct naming *naming)
{
    vec_free(&naming->sightings);
    vec_free(&naming->candidates);
    vec_free(&naming->verdicts);
    map_free(&naming->taken);
}
