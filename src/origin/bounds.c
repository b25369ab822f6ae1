/* A pointer leaves its object in one of two ways. Either one offset throws it out, and the fault
 * lies with the code that took that offset in; or it walks off the end, and the fault lies with the
 * code that drives the walk. */
#include "base/hash.h"
#include "origin/finder.h"

enum {
    FAR_OFFSET = 4096, /* bytes: past any redzone or record, so no cursor got there by walking */
    WALK_OFFSETS = 3,  /* a pointer that has been moved this often is a cursor */
};

/* Whether memory between where the offset led and the fault was used without harm. If so the offset
 * was sound, and the pointer walked out afterwards. Not so if the crashing function has indexed an
 * array itself: there a record's first fields may be readable by luck. */
static bool was_sound(struct finder *finder, const struct hop *offset)
{
    if (!moment_at(finder, offset->age)->is_nested && blame_depth(&finder->blame, offset->age) == 1)
        return false;
    uint64_t reach = finder->crash->address - offset->value;
    for (size_t age = 1; reach < FAR_OFFSET && age < offset->age; age++) {
        const struct moment *moment = moment_at(finder, age);
        if (moment->effect->size && moment->effect->operation != OPERATION_ADDRESS &&
            effect_address(moment->effect, &moment->step) - offset->value < reach)
            return true;
    }
    return false;
}

static bool is_far(struct finder *finder, const struct hop *offset)
{
    bool is_wild = finder->crash->signal != 0;
    bool lands_at_fault = finder->crash->address - offset->value < FAR_OFFSET;
    return (offset->amount < 0 || offset->amount >= FAR_OFFSET) &&
           (is_wild || (lands_at_fault && !was_sound(finder, offset)));
}

static bool is_error_code(const trail_t *number)
{
    const struct hop *end = trail_find(number, ENDS);
    return end && end->kind == HOP_CONSTANT && (int32_t)end->value < 0 &&
           !trail_find(number, HOP(STEP));
}

/* A counter is made of constants alone. It walks a buffer, and is not what went wrong. */
static bool is_counter(const trail_t *number)
{
    const struct hop *end = trail_find(number, ENDS);
    return end && end->kind == HOP_CONSTANT && !is_error_code(number) &&
           !trail_find(number, HOP(RETURN));
}

/* The offset that took the pointer far from its object, or else the last that came from data.
 * Fills `number` with its trail. */
static const struct hop *find_culprit(struct finder *finder, const struct fault *fault,
                                      trail_t *number)
{
    enum { MAX_CANDIDATES = 4 };
    struct history *history = &finder->blame.history;
    const struct hop *farthest = NULL, *candidates[MAX_CANDIDATES + 1];
    size_t count = 0;
    vec_each (hop, &fault->value)
        if (hop->kind == HOP_OFFSET && is_far(finder, hop) &&
            (!farthest || magnitude(hop->amount) > magnitude(farthest->amount)))
            farthest = hop;
    if (farthest)
        candidates[count++] = farthest;
    if (fault->has_length)
        candidates[count++] = &fault->length;
    const struct hop *intake = trail_find(&fault->value, INTAKES);
    vec_each (hop, &fault->value)
        if (hop->kind == HOP_OFFSET && count < MAX_CANDIDATES &&
            (!intake || hop < intake || moment_at(finder, intake->age)->is_nested ||
             intake->kind == HOP_RETURN))
            candidates[count++] = hop;
    for (size_t i = 0; i < count; i++) {
        number->count = 0;
        trail_follow(history, candidates[i]->age, candidates[i]->offset, TRAIL_NUMBER, number);
        if (!is_counter(number))
            return candidates[i];
    }
    return NULL;
}

static uint64_t address_at(struct finder *finder, const struct hop *hop)
{
    const struct moment *moment = moment_at(finder, hop->age);
    return effect_address(moment->effect, &moment->step);
}

/* A record decoder stores one field of many records; its callers are the ones to check them. */
static bool fills_table(struct finder *finder, const struct hop *store)
{
    const struct moment *first = moment_at(finder, store->age), *other;
    uint64_t address = address_at(finder, store);
    if (instruction_is_call(first->step.instruction)) /* memcpy() */
        return true;
    for (size_t age = store->age > NEARBY_HISTORY ? store->age - NEARBY_HISTORY : 0;
         age < store->age + NEARBY_HISTORY && (other = moment_at(finder, age)); age++)
        if (other->effect == first->effect &&
            effect_address(other->effect, &other->step) != address)
            return true;
    return false;
}

static void find_producer(struct finder *finder, const trail_t *number)
{
    const struct hop *intake = trail_find(number, INTAKES), *store = trail_find(number, HOP(STORE));
    if (!intake || (intake->kind == HOP_LOAD && !store))
        return;
    const struct hop *producer = intake->kind == HOP_LOAD ? store : intake;
    finder->origin->producer = blame_position(&finder->blame, producer->age);
    finder->origin->producer_fills_table = producer == store && fills_table(finder, store);
}

/* A cursor is a number in memory that was last set to itself plus a constant. */
static bool is_cursor(struct finder *finder, const trail_t *trail)
{
    const struct hop *store = trail_find(trail, HOP(STORE));
    return store && store + 2 <= vec_last(trail) && store[1].kind == HOP_STEP &&
           store[2].kind == HOP_LOAD && address_at(finder, store) == address_at(finder, store + 2);
}

/* An array whose size was multiplied out, and which a loop then sweeps from its start to past its
 * end, is too small: the fault lies with its allocation. Identifies that by the calls that returned
 * it. */
static uint64_t find_undersized(struct finder *finder, const trail_t *pointer)
{
    struct history *history = &finder->blame.history;
    const struct hop *end = trail_find(pointer, ENDS), *store = trail_find(pointer, HOP(STORE));
    if (!end || end->kind != HOP_LIBRARY)
        return 0;
    for (const struct hop *hop = store ?: end; hop < end; hop++)
        if (hop->kind == HOP_STEP || hop->kind == HOP_OFFSET) /* a cursor, not a sweep */
            return 0;
    AUTO_VEC trail_t size = {0};
    trail_follow(history, end->age, trail_register(moment_at(finder, end->age), RDI, 8),
                 TRAIL_NUMBER, &size);
    bool is_product = false;
    vec_each (hop, &size)
        is_product |= hop->kind == HOP_COMPUTE && hop < trail_find(&size, INTAKES) &&
                      moment_at(finder, hop->age)->effect->operation == OPERATION_MULTIPLY;
    uint64_t chain = place_at(finder, end->age);
    vec_each (hop, pointer)
        if (hop->kind == HOP_RETURN)
            chain = hash_number(chain, place_at(finder, hop->age));
    return is_product ? chain : 0;
}

/* A function that allocates a buffer and itself writes past its end has misjudged the size, on
 * whichever line that shows. */
static uint64_t find_overfilled(struct finder *finder, const trail_t *pointer)
{
    const struct hop *intake = trail_find(pointer, INTAKES);
    bool is_own_buffer = intake && intake->kind == HOP_LIBRARY && finder->origin->depth == 1;
    return is_own_buffer && finder->crash->access == ACCESS_WRITE ? place_at(finder, intake->age)
                                                                  : 0;
}

static void examine_overrun(struct finder *finder, const trail_t *pointer, unsigned depth,
                            bool may_be_reader)
{
    struct origin *origin = finder->origin;
    origin->depth = may_be_reader ? blame_skip_helpers(&finder->blame, depth) : depth;
    origin->is_blind = depth > 1;
    size_t decision = blame_last_decision(&finder->blame, origin->depth, 0);
    if (decision && blame_depth(&finder->blame, decision) == origin->depth)
        origin->stretch = hash_number(place_at(finder, decision), place_at(finder, decision - 1));
    add_waypoints(finder, pointer, NULL);
}

/* Whether the code that threw the pointer out also stored it, for others to use later. */
static bool was_left_behind(struct finder *finder, const trail_t *pointer,
                            const struct hop *culprit)
{
    const struct hop *store = trail_find(pointer, HOP(STORE));
    if (!store || store > culprit)
        return false;
    const struct moment *storing = moment_at(finder, store->age);
    return storing->level == moment_at(finder, culprit->age)->level &&
           (storing->is_nested || blame_depth(&finder->blame, store->age) > 1);
}

static void blame_intake(struct finder *finder, const struct hop *culprit, const trail_t *number)
{
    struct origin *origin = finder->origin;
    struct blame *blame = &finder->blame;
    const struct hop *intake = trail_find(number, INTAKES);
    size_t anchor =
        intake && intake->kind != HOP_CONSTANT ? history_anchor(&blame->history, intake->age) : 0;
    const struct source_frame *adder =
        program_own_frame(blame->program, place_at(finder, culprit->age));
    unsigned adder_depth = blame_depth(blame, culprit->age);
    origin->source = hash_number(blame_position_in_caller(blame, culprit->age),
                                 intake ? blame_position_in_caller(blame, intake->age) : 0);
    origin->intake = anchor ? place_at(finder, anchor) : 0;
    origin->depth = MAX(adder_depth, intake_depth(finder, number));
    origin->is_blind = adder_depth > 1;
    origin->function = adder && origin->is_blind ? hash_text(0, adder->function) : 0;
    if (origin->flaw == FLAW_BOUNDS)
        find_producer(finder, number);
}

static void examine_offset(struct finder *finder, const struct fault *fault,
                           const struct hop *culprit, const trail_t *number)
{
    struct origin *origin = finder->origin;
    bool is_length = culprit == &fault->length;
    origin->flaw =
        (int32_t)culprit->amount < 0 && is_error_code(number) ? FLAW_ERROR_CODE : FLAW_BOUNDS;
    origin->is_conclusive = is_length || is_far(finder, culprit);
    if (!is_length)
        add_waypoints(finder, &fault->value, culprit);
    add_waypoint(finder, WAYPOINT_ADDED, culprit->age);
    add_waypoints(finder, number, NULL);
    /* Such code has broken its own invariant, whoever gave it the offset. */
    if (!is_length && origin->is_conclusive && was_left_behind(finder, &fault->value, culprit))
        origin->source = origin->producer = blame_position(&finder->blame, culprit->age);
    else
        blame_intake(finder, culprit, number);
    /* A function that fetches an index and uses it itself can check it once, for all its uses. */
    origin->is_conclusive |= origin->depth == 1;
}

/* A pointer that was never moved, and leads nowhere or came from nowhere, was garbage all along. */
static bool is_garbage(const struct finder *finder, const trail_t *pointer)
{
    const struct hop *end = trail_find(pointer, ENDS);
    return finder->crash->signal ||
           (end && end->kind == HOP_UNWRITTEN && trail_find(pointer, HOP(RETURN)));
}

bool examine_bounds(struct finder *finder, const struct fault *fault)
{
    const trail_t *pointer = &fault->value;
    AUTO_VEC trail_t number = {0};
    const struct hop *culprit = find_culprit(finder, fault, &number),
                     *intake = trail_find(pointer, INTAKES);
    size_t offsets = 0;
    vec_each (hop, pointer)
        offsets += hop->kind == HOP_OFFSET && hop->amount;
    if (!culprit && !offsets && is_garbage(finder, pointer))
        return false;
    finder->origin->flaw = FLAW_BOUNDS;
    bool is_plain = culprit && (culprit == &fault->length || is_far(finder, culprit));
    bool is_walk = !is_plain && (!culprit || offsets >= WALK_OFFSETS);
    if (culprit && !is_plain && is_cursor(finder, &number)) {
        is_walk = true;
        examine_overrun(finder, pointer, intake_depth(finder, &number), true);
    } else if (is_plain || (!is_walk && !was_sound(finder, culprit))) {
        examine_offset(finder, fault, culprit, &number);
    } else {
        unsigned depth = intake_depth(finder, pointer);
        examine_overrun(finder, pointer,
                        culprit ? MIN(depth, blame_depth(&finder->blame, culprit->age)) : depth,
                        intake && intake->kind == HOP_LOAD && !finder->crash->signal);
    }
    if (!is_plain && !finder->crash->signal)
        finder->origin->object =
            find_overfilled(finder, pointer) ?: (is_walk ? find_undersized(finder, pointer) : 0);
    return true;
}
