/* A group takes the id that most of its inputs had before, counting only those that still crash as
 * they did then. So ids survive new inputs, moved files and rebuilds, but never pass to another
 * bug. A group never seen before gets an id from the names of its functions, which is likely to be
 * the same in another folder too. */
#include "ledger/naming.h"

#include "base/poll.h"
#include "ledger/ids.h"
#include "ledger/same_bug.h"

#define LABEL_OF_ID(number) (1UL << 63 | (number))

/* Sets *ret to the bug of that id if the input still shows it, and else to NULL. */
static struct error *still_shows(struct ledger *ledger, const struct sighting *sighting,
                                 struct bug_id id, const struct reported_bug **ret)
{
    const struct verdict *verdict = verdicts_find(&ledger->verdicts, sighting->hash);
    const struct reported_bug *bug = ledger_bug(ledger, id);
    const json_t *before, *now;
    *ret = NULL;
    if (!bug)
        return NULL;
    TRY(ledger_earlier_crash(ledger, bug, verdict, &before));
    TRY(ledger_crash(ledger, sighting->crash, &now));
    *ret = before == now || same_bug(before, now, ledger_depth(bug)) ? bug : NULL;
    return NULL;
}

/* Appends, for each sighting, the id that it is bound to, or 0. */
static struct error *find_bonds(struct naming *naming, u64s_t *ret)
{
    vec_each (sighting, &naming->sightings) {
        const struct verdict *verdict = verdicts_find(&naming->ledger->verdicts, sighting->hash);
        const struct reported_bug *bound;
        TRY(still_shows(naming->ledger, sighting, verdict->settled, &sighting->earlier));
        TRY(still_shows(naming->ledger, sighting, verdict->pinned, &bound));
        sighting->earlier = bound ?: sighting->earlier;
        bound = naming->is_rough ? sighting->earlier : bound;
        vec_push(ret, bound ? id_number(bound->id) : 0);
    }
    return NULL;
}

static uint64_t likeness_key(const struct sighting *sighting, size_t index)
{
    return hash_number(sighting->label, index < LIKENESS_COUNT ? sighting->likenesses[index] : 0);
}

/* An input that is not bound goes with the bound inputs of its group that it is most like. */
struct error *naming_partition(struct naming *naming)
{
    AUTO_VEC u64s_t bonds = {0};
    AUTO(poll_free) struct poll poll = {0};
    AUTO(map_free) struct map numbers = {0};
    TRY(find_bonds(naming, &bonds));
    vec_each (id, &bonds)
        for (size_t i = 0; *id && i <= LIKENESS_COUNT; i++)
            poll_vote(&poll, likeness_key(&naming->sightings.items[id - bonds.items], i), *id);
    vec_each (id, &bonds) {
        struct sighting *sighting = &naming->sightings.items[id - bonds.items];
        for (size_t i = 0; !*id && i <= LIKENESS_COUNT; i++)
            *id = poll_winner(&poll, likeness_key(sighting, i));
        sighting->label = *id ? LABEL_OF_ID(*id) : sighting->label & ~LABEL_OF_ID(0);
        sighting->candidate = map_number(&numbers, sighting->label);
    }
    return NULL;
}

struct claim {
    uint64_t rank, id;
    struct claimant *candidate;
};

typedef VEC(struct claim) claims_t;

static int compare_claims(const void *a, const void *b)
{
    const struct claim *x = a, *y = b;
    return COMPARE(x->rank, y->rank)
               ?: COMPARE(x->id, y->id) ?: COMPARE(x->candidate, y->candidate);
}

static void recognize(struct claimant *candidate, const struct reported_bug *bug)
{
    candidate->state =
        MAX(candidate->state, bug->state == REPORTED_FIXED ? BUG_REGRESSED : BUG_OPEN);
}

/* The most inputs first. An ignored id comes last, so that no join silences a bug. */
static void list_claims(struct naming *naming, claims_t *ret)
{
    AUTO(map_free) struct map counts = {0};
    vec_each (sighting, &naming->sightings)
        if (sighting->earlier) {
            recognize(&naming->candidates.items[sighting->candidate], sighting->earlier);
            ++*map_at(&counts, sighting->candidate << 32 | id_number(sighting->earlier->id));
        }
    map_each (entry, &counts) {
        uint32_t id = entry->key;
        uint64_t is_ignored = ledger_bug(naming->ledger, id_from_number(id))->is_ignored;
        vec_push(ret, {is_ignored << 32 | (uint32_t)~entry->value, id,
                       &naming->candidates.items[entry->key >> 32]});
    }
    vec_sort(ret, compare_claims);
}

static void inherit_ids(struct naming *naming, struct map *given)
{
    AUTO_VEC claims_t claims = {0};
    list_claims(naming, &claims);
    vec_each (sighting, &naming->sightings)
        if (sighting->label >> 63) {
            struct claimant *candidate = &naming->candidates.items[sighting->candidate];
            candidate->is_decided = true;
            candidate->id = id_from_number(sighting->label);
            map_add(given, id_number(candidate->id));
        }
    vec_each (claim, &claims)
        if (!*claim->candidate->id.text && map_add(given, claim->id))
            claim->candidate->id = id_from_number(claim->id);
    vec_each (claim, &claims)
        if (map_add(given, claim->id))
            *map_at(&naming->joined, claim->id) = id_number(claim->candidate->id);
}

/* Two bugs can fail in one place, so a stack alone cannot show that a bug is there. Lists the ids
 * of those that may be, going by their own inputs: the lead still crashes as it did, or none has
 * been seen to do anything else. A fixed bug then only lends its id, until a triage has the time to
 * run them; and an ignored one does not, since that would open the gate. */
static struct error *list_living(struct naming *naming, struct map *ret)
{
    struct ledger *ledger = naming->ledger;
    AUTO(map_free) struct map crashes = {0};
    AUTO(map_free) struct map left = {0};
    vec_each (sighting, &naming->sightings)
        if (!outcome_is_limit(sighting->outcome))
            *map_at(&crashes, sighting->hash) = sighting->crash;
    vec_each (verdict, &ledger->verdicts)
        if (map_find(&naming->passed, verdict->hash) || map_find(&crashes, verdict->hash))
            map_add(&left, (uintptr_t)ledger_bug(ledger, verdict->settled));
    vec_each (bug, &ledger->bugs) {
        const struct verdict *lead = ledger_lead(ledger, bug);
        /* A lead that a short budget left unsettled is not known to be the bug's own. */
        uint64_t hash = lead && *lead->settled.text ? lead->hash : 0;
        const json_t *before, *now;
        TRY(ledger_earlier_crash(ledger, bug, NULL, &before));
        TRY(ledger_crash(ledger, map_get(&crashes, hash), &now));
        bool may_wait = bug->state == REPORTED_OPEN || (naming->is_rough && !bug->is_ignored),
             is_untried = !map_find(&left, (uintptr_t)bug) && !map_find(&naming->passed, hash);
        if (now ? same_bug(before, now, ledger_depth(bug)) : may_wait && is_untried)
            map_add(ret, id_number(bug->id));
    }
    return NULL;
}

/* A bug may show in other inputs than those that it last had. */
static struct error *revive_id(struct naming *naming, const struct sighting *sighting,
                               const struct map *living, struct map *given)
{
    struct claimant *candidate = &naming->candidates.items[sighting->candidate];
    const json_t *before, *now;
    TRY(ledger_crash(naming->ledger, sighting->crash, &now));
    vec_each (bug, &naming->ledger->bugs) {
        /* A retired id goes back only to inputs that were known. */
        bool is_free = bug->state == REPORTED_RETIRED
                           ? candidate->state != BUG_NEW
                           : map_find(living, id_number(bug->id)) != NULL;
        if (!is_free || map_find(given, id_number(bug->id)))
            continue;
        TRY(ledger_earlier_crash(naming->ledger, bug, NULL, &before));
        if (same_bug_by_stack(before, now, ledger_depth(bug))) {
            candidate->id = bug->id;
            recognize(candidate, bug);
            map_add(given, id_number(bug->id));
            break;
        }
    }
    return NULL;
}

/* Groups with one fingerprint get their ids in the order of their lines, which edits elsewhere
 * keep. */
static void create_ids(struct naming *naming)
{
    AUTO_VEC claims_t claims = {0};
    AUTO(map_free) struct map taken = {0};
    ledger_list_ids(naming->ledger, &taken);
    vec_each (candidate, &naming->candidates)
        if (!*candidate->id.text)
            vec_push(&claims, {candidate->rank, candidate->fingerprint, candidate});
    vec_sort(&claims, compare_claims);
    vec_each (claim, &claims)
        claim->candidate->id = ledger_create_id(naming->ledger, claim->id, &taken);
}

struct error *naming_give_ids(struct naming *naming)
{
    AUTO(map_free) struct map given = {0};
    AUTO(map_free) struct map tried = {0};
    AUTO(map_free) struct map living = {0};
    inherit_ids(naming, &given);
    TRY(list_living(naming, &living));
    vec_each (sighting, &naming->sightings)
        if (!*naming->candidates.items[sighting->candidate].id.text &&
            map_add(&tried, hash_number(sighting->crash, sighting->candidate)))
            TRY(revive_id(naming, sighting, &living, &given));
    create_ids(naming);
    return NULL;
}

void naming_free(struct naming *naming)
{
    vec_free(&naming->sightings);
    vec_free(&naming->candidates);
    map_free(&naming->joined);
    map_free(&naming->passed);
}
