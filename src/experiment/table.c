#include "experiment/table.h"

#include "base/hash.h"

enum { MOST_HITS = 20000 }; /* a place in a hotter loop is too slow to patch */

/* A patch has no fault to come through where a limit was broken, and may cost a timeout. */
static bool can_be_cured(const struct sample *sample)
{
    return !outcome_is_limit(crash_outcome(sample->crash));
}

/* A patch that silences an oracle would do so for any bug, and one in a shared routine for any
 * field that UBSan finds there. A violation already says which number is wrong, and one check
 * may serve several throws. */
static bool has_numbers(const struct sample *sample)
{
    const struct cause *cause = sample->cause;
    return can_be_cured(sample) && !cause->writer && cause->flaw != FLAW_UNDEFINED &&
           cause->flaw != FLAW_THROWN && cause->violation.kind != VIOLATION_WRAP;
}

/* What a finished call computed may be computed for many callers, but what it stored is theirs. */
static bool can_hold_check(const struct link *link)
{
    return (link->side == SIDE_NUMBER || link->side == SIDE_LIMIT) && link->kind != LINK_SET &&
           (link->kind == LINK_STORED || !link->is_nested) && link->point.reg != NO_REGISTER &&
           link->count <= MOST_HITS;
}

void table_list_points(const samples_t *samples, struct norms *ret)
{
    vec_each (sample, samples)
        each_link (link, sample->cause)
            if (has_numbers(sample) && can_hold_check(link))
                norms_add_point(ret, &link->point);
}

/* Makes a patch for `number` and all that is further out, which leaves alone whatever a passing run
 * had. False if there is none. */
static bool constrain(int64_t number, const struct norm *norm, struct patch *ret)
{
    ret->action = PATCH_SET;
    ret->value = norm->usual ?: !norm->runs && number != 1;
    ret->low = ret->high = number;
    if (number > MAX(norm->high, 0)) {
        ret->low = norm->runs ? MAX(norm->high, 0) + 1 : number;
        ret->high = INT64_MAX;
    } else if (number < MIN(norm->low, 0)) {
        ret->low = INT64_MIN;
        ret->high = MIN(norm->low, 0) - 1;
    } else if (number) {
        return number < norm->low;
    }
    return number || !norm->has_zero;
}

static void add_numbers(const samples_t *samples, size_t index, const struct norms *norms,
                        attempts_t *ret)
{
    static const struct norm unseen = {0};
    const struct cause *cause = samples->items[index].cause;
    uint64_t producer = samples->items[index].producer;
    each_link (link, cause) {
        /* As in key_of(), up to where the number was stored or made. */
        producer = link->kind == LINK_STORED || link->is_nested ? 0 : producer;
        uint64_t key = hash_number(hash_number(link->point.place, link->point.caller), producer);
        const struct norm *norm = norms_find(norms, &link->point) ?: &unseen;
        /* With no passing run to try it on, only a field of its own can be blamed. */
        if (!can_hold_check(link) ||
            (!norm->runs && (link->kind != LINK_STORED || cause->is_produced_in_bulk)))
            continue;
        struct attempt attempt = {
            index,
            {key, link->point.caller ?: link->point.place, ACTION_CONSTRAIN, {link->point}},
            .is_number = true,
            .number = as_signed(link->value, link->point.size)};
        if (constrain(attempt.number, norm, &attempt.candidate.patch))
            vec_push(ret, attempt);
    }
}

/* A check where a value is taken in would hide that two places produce it, so its key holds the
 * producer. That is not so for a failure, which is to be tested whatever made it. */
static uint64_t key_of(const struct sample *sample, const struct candidate *candidate)
{
    const struct cause *cause = sample->cause;
    bool is_failure =
        cause->flaw == FLAW_ERROR_CODE ||
        (cause->flaw == FLAW_NULL && cause->link_count && cause->links[0].kind == LINK_RETURNED);
    if (candidate->action != ACTION_CONSTRAIN || cause->violation.kind || !sample->producer ||
        cause->flaw == FLAW_FREED || is_failure)
        return candidate->key;
    return hash_number(candidate->key, sample->producer);
}

static void choose_wanted(const samples_t *samples, size_t tries, attempts_t *attempts)
{
    AUTO(map_free) struct map tried = {0};   /* by candidate and guess */
    AUTO(map_free) struct map guesses = {0}; /* by candidate */
    vec_each (attempt, attempts)
        *map_at(&guesses, attempt->candidate.key) += map_add(
            &tried, hash_number(attempt->candidate.key, samples->items[attempt->sample].guess));
    vec_each (attempt, attempts) {
        uint64_t key = attempt->candidate.key,
                 *count = map_at(&tried, hash_number(key, samples->items[attempt->sample].guess));
        bool is_likeliest = !attempt->is_number &&
                            (attempt == attempts->items || attempt[-1].sample != attempt->sample);
        attempt->is_wanted = attempt->candidate.patch.point.place &&
                             (*count < tries || samples->items[attempt->sample].is_doubted) &&
                             (is_likeliest || map_get(&guesses, key) > 1);
        *count += attempt->is_wanted;
    }
}

void table_plan(const samples_t *samples, const struct norms *norms, size_t tries, attempts_t *ret)
{
    vec_each (sample, samples) {
        size_t index = sample - samples->items;
        each_candidate (candidate, sample->cause)
            if (can_be_cured(sample)) {
                vec_push(ret, {index, *candidate});
                vec_last(ret)->candidate.key = key_of(sample, candidate);
            }
        if (has_numbers(sample))
            add_numbers(samples, index, norms, ret);
    }
    choose_wanted(samples, tries, ret);
}

static bool is_nearer_zero(int64_t a, int64_t b)
{
    return (a < 0) != (b < 0) ? a >= 0 : a < 0 ? a > b : a < b;
}

void table_list_shared_numbers(const samples_t *samples, const attempts_t *attempts, sizes_t *ret)
{
    AUTO(map_free) struct map pairs = {0};
    AUTO(map_free) struct map guesses = {0};
    AUTO(map_free) struct map least = {0};
    for (size_t i = 0; i < attempts->count; i++) {
        const struct attempt *attempt = &attempts->items[i];
        if (!attempt->is_number || attempt->result != REPAIR_CURED)
            continue;
        uint64_t key = attempt->candidate.key, *best = map_at(&least, key);
        *map_at(&guesses, key) +=
            map_add(&pairs, hash_number(key, samples->items[attempt->sample].guess));
        if (!*best || is_nearer_zero(attempt->number, attempts->items[*best - 1].number))
            *best = i + 1;
    }
    map_each (entry, &least)
        if (map_get(&guesses, entry->key) > 1)
            vec_push(ret, entry->value - 1);
}
