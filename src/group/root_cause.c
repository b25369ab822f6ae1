/* Crashes start out together only if they agree in all that could tell two bugs apart. Then each
 * rule joins those that share one piece of evidence. No rule weighs or counts inputs, so a bug with
 * one input fares as well as a bug with a thousand. */
#include "group/root_cause.h"

#include "base/hash.h"
#include "group/sets.h"

struct grouping {
    const struct suspect *suspects;
    size_t count;
    struct root_cause_options options;
    size_t *sets;
    unsigned *joins;
    struct map firsts; /* a key to 1 + the first suspect that had it */
};

static bool uses(const struct grouping *grouping, enum signal signal)
{
    return grouping->options.signals & signal;
}

static void join(struct grouping *grouping, size_t a, size_t b, unsigned signal)
{
    if (sets_join(grouping->sets, a, b))
        grouping->joins[a] |= signal;
}

/* Joins the suspect to the others that have this key under this signal. */
static void join_by(struct grouping *grouping, size_t suspect, unsigned signal, uint64_t key)
{
    uint64_t *first = map_at(&grouping->firsts, hash_number(signal, key));
    *first = *first ?: suspect + 1;
    join(grouping, suspect, *first - 1, signal);
}

/* Garbage is NULL as often as not. */
static enum flaw flaw_class(const struct origin *origin)
{
    return origin->flaw == FLAW_WILD ? FLAW_NULL : origin->flaw;
}

static uint64_t source_key(const struct origin *origin)
{
    return hash_number(flaw_class(origin), origin->source);
}

static uint64_t flaw_key(const struct grouping *grouping, const struct suspect *suspect)
{
    /* Without a flaw, the kind of error is the next best thing. */
    uint64_t flaw = flaw_class(&suspect->origin) ?: hash_text(0, suspect->crash->kind);
    return uses(grouping, SIGNAL_FLAW) ? flaw : 0;
}

static uint64_t site_key(const struct grouping *grouping, const struct suspect *suspect)
{
    return hash_number(suspect->site, flaw_key(grouping, suspect));
}

static uint64_t context_key(const struct grouping *grouping, const struct suspect *suspect)
{
    return hash_number(uses(grouping, SIGNAL_CALLER) ? suspect->context : suspect->site,
                       flaw_key(grouping, suspect));
}

/* What tells apart the causes under one stack, or 0. */
static uint64_t producer_of(const struct origin *origin)
{
    return origin->flaw == FLAW_UNSET || origin->flaw == FLAW_FREED ? origin->source
                                                                    : origin->producer;
}

struct suspect root_cause_suspect(const struct crash *crash, const struct origin *origin,
                                  struct program *program)
{
    bool has_test = origin->flaw == FLAW_CONDITION && origin->source;
    uint64_t site = has_test ? origin->source : crash_stack_hash(crash, program, 1);
    AUTO_VEC own_frames_t frames = crash_own_frames(crash, program, origin->depth);
    /* A helper's lines are all one to its caller. */
    uint64_t context =
        origin->is_in_helper && frames.count ? hash_text(0, frames.items[0]->function) : site;
    for (size_t i = 1; i < frames.count; i++)
        context = hash_number(context, frames.items[i]->id);
    return (struct suspect){crash, *origin, site, context};
}

uint64_t root_cause_signature(const struct suspect *suspect)
{
    const struct origin *origin = &suspect->origin;
    uint64_t producer = origin->producer_fills_table ? 0 : producer_of(origin);
    return hash_number(hash_number(suspect->context, source_key(origin)), producer);
}

/* The suspect that names the earlier failure which this one ran past, or SIZE_MAX. */
static size_t find_earlier_failure(const struct grouping *grouping, const struct map *nulls,
                                   size_t index)
{
    const struct origin *origin = &grouping->suspects[index].origin;
    for (size_t i = ORIGIN_UNCHECKED; uses(grouping, SIGNAL_UNCHECKED) && i-- > 0;)
        if (origin->unchecked[i] && origin->unchecked[i] != origin->source &&
            map_find(nulls, origin->unchecked[i]))
            return map_get(nulls, origin->unchecked[i]);
    return SIZE_MAX;
}

/* Such a crash is only a consequence, so nothing else about it is evidence. */
static void join_consequences(struct grouping *grouping, bool *is_consequence)
{
    AUTO(map_free) struct map nulls = {0};
    /* A failure is named by its first crash, if possible one that ran past no other. */
    for (int takes_any = 0; takes_any < 2; takes_any++)
        for (size_t i = 0; i < grouping->count; i++) {
            const struct origin *origin = &grouping->suspects[i].origin;
            if (origin->flaw == FLAW_NULL && origin->source &&
                (takes_any || !origin->unchecked[0]) && map_add(&nulls, origin->source))
                *map_at(&nulls, origin->source) = i;
        }
    for (size_t i = 0; i < grouping->count; i++) {
        size_t cause = find_earlier_failure(grouping, &nulls, i);
        is_consequence[i] = cause != SIZE_MAX;
        if (is_consequence[i])
            join(grouping, i, cause, SIGNAL_UNCHECKED);
    }
}

/* A crash with no trail joins one that has a trail and the same kind and site, if there is one. */
static void join_unknowns(struct grouping *grouping, const sizes_t *members)
{
    AUTO(map_free) struct map known = {0};
    for (int pass = 0; pass < 2; pass++)
        vec_each (i, members) {
            const struct suspect *suspect = &grouping->suspects[*i];
            uint64_t key = hash_text(suspect->site, suspect->crash->kind);
            if (!pass && suspect->origin.flaw && suspect->origin.depth == 1 && map_add(&known, key))
                *map_at(&known, key) = *i;
            if (pass && !suspect->origin.flaw && map_find(&known, key))
                join(grouping, *i, map_get(&known, key), 0);
        }
}

/* If a routine fetches a NULL or a zero and crashes on it unaided, it lacks the check, and its
 * callers need not be told apart. */
static void join_unaided(struct grouping *grouping, const sizes_t *members)
{
    AUTO(map_free) struct map unaided = {0};
    for (int pass = 0; pass < 2; pass++)
        vec_each (i, members) {
            const struct suspect *suspect = &grouping->suspects[*i];
            enum flaw flaw = flaw_class(&suspect->origin);
            uint64_t site = site_key(grouping, suspect);
            if (!pass && suspect->origin.depth == 1 && (flaw == FLAW_NULL || flaw == FLAW_DIVISOR))
                map_add(&unaided, site);
            if (pass && map_find(&unaided, site))
                join_by(grouping, *i, 0, site);
        }
}

static void join_contexts(struct grouping *grouping, const sizes_t *members)
{
    AUTO(map_free) struct map tables = {0};
    AUTO(map_free) struct map first_producers = {0};
    vec_each (i, members) {
        const struct suspect *suspect = &grouping->suspects[*i];
        uint64_t context = context_key(grouping, suspect),
                 *first = map_at(&first_producers, context);
        *first = *first ?: producer_of(&suspect->origin);
        if (suspect->origin.producer_fills_table)
            map_add(&tables, context);
    }
    vec_each (i, members) {
        const struct suspect *suspect = &grouping->suspects[*i];
        uint64_t context = context_key(grouping, suspect);
        /* A producer that is too long ago to be remembered is no evidence of another bug. */
        uint64_t producer = producer_of(&suspect->origin) ?: map_get(&first_producers, context);
        bool splits = uses(grouping, SIGNAL_PRODUCER) && !map_find(&tables, context);
        join_by(grouping, *i, 0, hash_number(context, splits ? producer : 0));
        /* How deep an overrun seems depends on the round of the loop that it happens in. */
        if (suspect->origin.flaw == FLAW_BOUNDS && !suspect->origin.source)
            join_by(grouping, *i, 0, crash_hash(suspect->crash));
    }
}

static void join_sources(struct grouping *grouping, const sizes_t *members)
{
    AUTO(map_free) struct map conclusive = {0};
    vec_each (i, members)
        if (grouping->suspects[*i].origin.is_conclusive) {
            map_add(&conclusive, source_key(&grouping->suspects[*i].origin));
            map_add(&conclusive, grouping->suspects[*i].origin.intake);
        }
    vec_each (i, members) {
        const struct suspect *suspect = &grouping->suspects[*i];
        const struct origin *origin = &suspect->origin;
        bool has_own_producer =
            uses(grouping, SIGNAL_PRODUCER) && origin->producer && !origin->producer_fills_table;
        if (uses(grouping, SIGNAL_SOURCE) && map_find(&conclusive, source_key(origin)))
            join_by(grouping, *i, SIGNAL_SOURCE,
                    hash_number(source_key(origin), has_own_producer ? origin->producer : 0));
        if (uses(grouping, SIGNAL_SOURCE) && origin->intake &&
            map_find(&conclusive, origin->intake))
            join_by(grouping, *i, SIGNAL_SOURCE,
                    hash_number(origin->intake ^ origin->flaw,
                                has_own_producer ? origin->producer : 0));
        if (uses(grouping, SIGNAL_SOURCE) && has_own_producer && origin->function &&
            origin->is_conclusive)
            join_by(grouping, *i, SIGNAL_SOURCE,
                    hash_number(suspect->site ^ origin->function, origin->producer));
        if (uses(grouping, SIGNAL_STRETCH) && origin->stretch)
            join_by(grouping, *i, SIGNAL_STRETCH, origin->stretch);
        if (uses(grouping, SIGNAL_OBJECT) && origin->object)
            join_by(grouping, *i, SIGNAL_OBJECT, origin->object);
        if (uses(grouping, SIGNAL_CYCLE) && crash_is(suspect->crash, KIND_STACK_OVERFLOW))
            for (size_t frame = 0; frame < suspect->crash->frame_count; frame++)
                join_by(grouping, *i, SIGNAL_CYCLE, suspect->crash->frames[frame]);
    }
}

/* One routine without its check is likelier than a crowd of callers that each lack theirs. */
static void join_crowds(struct grouping *grouping, const sizes_t *members)
{
    AUTO(map_free) struct map seen = {0};
    AUTO(map_free) struct map causes = {0};
    vec_each (i, members) {
        uint64_t site = site_key(grouping, &grouping->suspects[*i]);
        if (!grouping->suspects[*i].origin.is_blind &&
            map_add(&seen, hash_number(site, sets_find(grouping->sets, *i))))
            ++*map_at(&causes, site);
    }
    vec_each (i, members) {
        uint64_t site = site_key(grouping, &grouping->suspects[*i]);
        if (!grouping->suspects[*i].origin.is_blind &&
            map_get(&causes, site) > grouping->options.crowd)
            join_by(grouping, *i, SIGNAL_CROWD, site);
    }
}

void root_cause_group(const struct suspect *suspects, size_t count,
                      struct root_cause_options options, size_t *labels, unsigned *joins)
{
    AUTO_FREE size_t *sets = sets_create(count);
    AUTO_FREE bool *is_consequence = xcalloc(count, sizeof *is_consequence);
    struct grouping grouping = {suspects, count, options, sets, joins};
    memset(joins, 0, count * sizeof *joins);
    join_consequences(&grouping, is_consequence);
    AUTO_VEC sizes_t members = {0};
    for (size_t i = 0; i < count; i++)
        if (!is_consequence[i])
            vec_push(&members, i);
    join_contexts(&grouping, &members);
    join_unknowns(&grouping, &members);
    join_unaided(&grouping, &members);
    join_sources(&grouping, &members);
    if (uses(&grouping, SIGNAL_CROWD))
        join_crowds(&grouping, &members);
    for (size_t i = 0; i < count; i++)
        labels[i] = sets_find(sets, i);
    map_free(&grouping.firsts);
}
