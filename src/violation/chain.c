/* Turns values of the history, which are gone after the next run, into the links and fixes of a
 * cause. */
#include "base/hash.h"
#include "history/numbers.h"
#include "history/path.h"
#include "violation/finder.h"

enum { SIDE_LINKS = 24, MAX_CALLERS = 3 };

/* A routine that stores through a pointer it was handed, such as a bit reader, stores on behalf of
 * the caller that chose the address. Returns that caller's call, or 0. */
static place_t find_owner(const struct slice *slice, value_id store)
{
    const struct value *value = value_at(slice, store);
    value_id address = value->b;
    while (value_is(slice, address, KIND(SUM)) &&
           value_at(slice, address)->context == value->context &&
           (value_at(slice, address)->b || value_has(slice, address, IS_REPEATED)))
        address = trail_next(slice, address, TRAIL_POINTER);
    if (address == value->b && (uint32_t)value_at(slice, address)->bits != value->extra)
        return 0; /* a field of a structure */
    uint32_t context = value->context;
    for (unsigned level = 1; level <= MAX_CALLERS && context; level++) {
        context = slice->contexts.items[context].parent;
        if (context == value_at(slice, address)->context)
            return blame_caller(slice, store, level);
    }
    return 0;
}

struct point chain_point(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    const struct site *site = site_of(slice, id);
    const struct effect *effect = &site->effect;
    struct point point;
    memset(&point, 0, sizeof point);
    point.place = site->place;
    point.reg = NO_REGISTER;
    point.size = value->size;
    point.caller = value->kind == VALUE_STORE ? find_owner(slice, id) : 0;
    point.is_after = value->kind != VALUE_STORE;
    bool is_copy = effect->operation == OPERATION_COPY;
    if (!(value->flags & HAS_BITS))
        return point;
    if (site->kind == INSTRUCTION_CALL || site->kind == INSTRUCTION_INDIRECT_CALL) {
        point.reg = value_is(slice, id, KIND(RETURN) | KIND(LIBRARY) | KIND(BLOCK) | KIND(FIELD))
                        ? REGISTER_RESULT
                        : NO_REGISTER;
    } else if (value->kind == VALUE_STORE && is_copy && operand_is_general(effect->sources[0])) {
        point.reg = effect->sources[0].reg;
        point.size = effect->size;
    } else if (site->kind == INSTRUCTION_PLAIN && operand_is_general(effect->target) &&
               (value->kind == VALUE_LOAD) == (is_copy && effect->size) &&
               effect->operation != OPERATION_DIVIDE &&
               !value_is(slice, id, KIND(FIELD) | KIND(UNKNOWN) | KIND(STORE))) {
        point.reg = effect->target.reg;
        point.size = effect->target.size;
    }
    return point;
}

/* A store through a parameter such as `int *result` is made for the caller. */
static struct path_frame tell_store(const struct slice *slice, value_id store)
{
    const struct site *site = site_of(slice, store);
    struct path_frame own = path_own(slice, store, 0), caller = path_own(slice, store, 1);
    bool is_handed = find_owner(slice, store) ||
                     (caller.place == site->place && !trail_fills_table(slice, store));
    if (!is_handed || !caller.source || site->callee ||
        !program_takes_result(slice->program, site->place, site->effect.size))
        return own;
    AUTO(variable_free)
    struct source_variable target =
        program_find_variable(slice->program, site->place, VARIABLE_MEMORY, NO_REGISTER);
    const char *rest = target.name ? strpbrk(target.name, "[.-") : "[0]";
    return !rest || !strcmp(rest, "[0]") || !strcmp(rest, "[...]") ? caller : own;
}

/* The first function that is more than an allocator's wrapper, or else the `keeper` of the block.
 */
static struct path_frame tell_block(const struct slice *slice, value_id block,
                                    struct path_frame keeper)
{
    for (unsigned level = 0;; level++) {
        struct path_frame frame = path_own(slice, block, level);
        if (!frame.source || frame.source == keeper.source)
            return keeper;
        if (!frame.source->returns_memory)
            return frame;
    }
}

/* `taker` is the next value that does more with it than hand it on, or 0 for the crash. */
static struct spot tell_value(const struct slice *slice, value_id id, value_id taker)
{
    if (value_is(slice, id, KIND(STORE)))
        return path_spot(tell_store(slice, id));
    struct path_frame meeting = path_meeting(slice, id, taker);
    if (value_is(slice, id, KIND(BLOCK) | KIND(BLANK)) && meeting.source)
        return path_spot(tell_block(slice, id, meeting));
    if (!meeting.source)
        return path_spot(path_own(slice, id, 0));
    const struct source_frame *own =
        value_is(slice, taker, KIND(STORE)) ? path_own(slice, taker, 0).source : NULL;
    struct path_frame stored = own && !strcmp(own->function, meeting.source->function)
                                   ? tell_store(slice, taker)
                                   : meeting;
    return path_spot(stored.source == own ? meeting : stored);
}

uint8_t chain_add_link(struct finder *finder, value_id id, enum link_kind kind, enum side side,
                       uint8_t user)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    if (cause->link_count == CAUSE_LINKS)
        return user;
    struct link *link = &cause->links[cause->link_count];
    link->point = chain_point(slice, id);
    link->value = value_number(value_at(slice, id));
    link->count = site_of(slice, id)->count;
    link->pass = value_at(slice, id)->pass;
    link->told = tell_value(slice, id, id);
    link->time = id;
    link->offset = kind == LINK_READ ? value_at(slice, id)->extra : 0;
    link->kind = kind;
    link->size = value_has(slice, id, HAS_BITS) ? value_at(slice, id)->size : 0;
    link->side = side;
    link->user = user;
    link->depth = MIN(blame_depth(slice, id), UINT8_MAX);
    link->is_nested = slice_is_nested(slice, id);
    link->is_main = true;
    return cause->link_count++;
}

/* LINK_KIND_COUNT for a value that tells nothing. */
static enum link_kind kind_of(const struct slice *slice, value_id id, enum trail_type type)
{
    static const uint8_t kinds[VALUE_TEST + 1] = {
        [VALUE_UNKNOWN] = LINK_KIND_COUNT, [VALUE_CONSTANT] = LINK_SET,
        [VALUE_GLOBAL] = LINK_KIND_COUNT,  [VALUE_LOCAL] = LINK_KIND_COUNT,
        [VALUE_UNSET] = LINK_UNSET,        [VALUE_BLANK] = LINK_UNSET,
        [VALUE_INPUT] = LINK_KIND_COUNT,   [VALUE_FIELD] = LINK_READ,
        [VALUE_BLOCK] = LINK_ALLOCATED,    [VALUE_FREE] = LINK_FREED,
        [VALUE_LIBRARY] = LINK_RETURNED,   [VALUE_RETURN] = LINK_RETURNED,
        [VALUE_LOAD] = LINK_LOADED,        [VALUE_STORE] = LINK_STORED,
        [VALUE_CAST] = LINK_KIND_COUNT,    [VALUE_SUM] = LINK_COMPUTED,
        [VALUE_COMPUTED] = LINK_COMPUTED,  [VALUE_TEST] = LINK_TESTED};
    const struct value *value = value_at(slice, id);
    enum bit_loss loss = number_loss(slice, id);
    if (type == TRAIL_NUMBER &&
        (loss == LOSS_OVERFLOW ||
         (loss == LOSS_NARROWED && value->kind == VALUE_CAST && value->bits > UINT8_MAX)))
        return LINK_WRAPPED;
    /* A byte that is widened with its sign is another number from there on. */
    if (type == TRAIL_NUMBER && value->kind == VALUE_CAST && value_number(value) < 0 &&
        value_at(slice, value->a)->size < 4)
        return LINK_COMPUTED;
    return value->kind == VALUE_SUM && type == TRAIL_POINTER ? LINK_KIND_COUNT : kinds[value->kind];
}

struct branch {
    value_id id;
    uint8_t user;
};

typedef VEC(struct branch) branches_t;

/* Adds the main line, and lists the other operands that vary. An instruction is listed once, since
 * a loop passes it again and again. */
static void add_line(struct finder *finder, struct branch start, enum side side, size_t end,
                     struct map *seen, branches_t *others)
{
    const struct slice *slice = finder->slice;
    enum trail_type type = side == SIDE_POINTER || side >= SIDE_FREE ? TRAIL_POINTER : TRAIL_NUMBER;
    AUTO_VEC trail_t trail = {0};
    trail_follow(slice, start.id, type, &trail);
    uint8_t user = start.user;
    value_id next_taker = user == NO_LINK ? 0 : finder->cause->links[user].time;
    unsigned takers = KIND(STORE) | (type == TRAIL_NUMBER ? KIND(SUM) | KIND(COMPUTED) : 0);
    vec_each (id, &trail) {
        value_id taker = next_taker;
        next_taker = value_is(slice, *id, takers) ? *id : taker;
        const struct value *value = value_at(slice, *id);
        enum link_kind kind = kind_of(slice, *id, type);
        bool is_end = id == vec_last(&trail);
        finder->cause->has_gap |= is_end && value->flags & IS_CUT;
        if (kind == LINK_KIND_COUNT || finder->cause->link_count + !is_end >= end ||
            !map_add(seen, hash_number((uint64_t)value->site << 8 | kind,
                                       kind == LINK_READ     ? value->extra
                                       : kind == LINK_STORED ? find_owner(slice, *id)
                                                             : 0)))
            continue;
        user = chain_add_link(finder, *id, kind, side, user);
        finder->cause->links[user].told = tell_value(slice, *id, taker);

        value_id other = is_end || id[1] != value->a ? value->a : value->b;
        if (type == TRAIL_NUMBER && value->kind >= VALUE_SUM &&
            value_has(slice, other, IS_VARIABLE))
            vec_push(others, {other, user});
    }
}

void chain_add(struct finder *finder, value_id id, enum side side, uint8_t user)
{
    AUTO(map_free) struct map seen = {0};
    AUTO_VEC branches_t others = {0};
    struct cause *cause = finder->cause;
    size_t first = cause->link_count,
           end = MIN(first +
                         (side == SIDE_POINTER || side >= SIDE_FREE ? SIDE_LINKS / 2 : SIDE_LINKS),
                     CAUSE_LINKS);
    add_line(finder, (struct branch){id, user}, side, end, &seen, &others);
    size_t main_end = cause->link_count;
    for (size_t i = 0; i < others.count && cause->link_count < end; i++)
        add_line(finder, others.items[i], side, end, &seen, &others);
    for (size_t i = first; i < cause->link_count; i++)
        cause->links[i].is_main = i < main_end;
}

void chain_add_candidate(struct finder *finder, enum action action, uint64_t key, place_t place,
                         const struct patch *repair)
{
    struct cause *cause = finder->cause;
    if (cause->candidate_count == CAUSE_CANDIDATES)
        return;
    struct candidate *candidate = &cause->candidates[cause->candidate_count++];
    *candidate = (struct candidate){hash_number(key, action), place, action};
    if (!repair || repair->point.reg == NO_REGISTER)
        return;
    candidate->patch = *repair;
    place_t patched = repair->point.caller ?: repair->point.place;
    const struct source_frame *frame = program_own_frame(finder->slice->program, patched);
    candidate->line = source_line_key(frame, key);
}

bool finder_note(struct finder *finder, enum violation_kind kind, uint64_t key, struct spot spot,
                 value_id id)
{
    struct violation *earliest = &finder->cause->violation;
    if (earliest->kind && id >= earliest->time)
        return false;
    *earliest = (struct violation){kind,       hash_number(key, kind),
                                   spot.place, .level = spot.level,
                                   .time = id, .is_test = value_is(finder->slice, id, KIND(TEST))};
    return true;
}

struct patch chain_repair(const struct finder *finder, const trail_t *trail, value_id id,
                          enum trail_type type, int64_t normal)
{
    struct patch patch;
    memset(&patch, 0, sizeof patch);
    patch.point.reg = NO_REGISTER;
    bool has_passed_sum = false;
    vec_each (later, trail) {
        struct point point = chain_point(finder->slice, *later);
        if (*later < id)
            break;
        /* Further back, a normal value would have something added to it again. */
        if (has_passed_sum && patch.point.place)
            break;
        has_passed_sum = type == TRAIL_NUMBER && value_is(finder->slice, *later, KIND(SUM));
        if (point.reg == NO_REGISTER)
            continue;
        int64_t bad = as_signed(value_at(finder->slice, *later)->bits, point.size);
        memcpy(&patch.point, &point, sizeof point);
        patch.action = type == TRAIL_POINTER ? PATCH_BLANK : PATCH_SET;
        patch.low = type == TRAIL_NUMBER && bad < 0 ? INT64_MIN : bad;
        patch.high = type == TRAIL_NUMBER && bad > normal ? INT64_MAX : bad;
        patch.value = normal;
    }
    return patch;
}

void chain_blame_intake(struct finder *finder, const trail_t *trail, enum trail_type type,
                        int64_t normal)
{
    const struct slice *slice = finder->slice;
    value_id intake = trail_intake(slice, trail);
    unsigned depth = blame_depth(slice, intake), boundary = blame_boundary(slice);
    finder->cause->depth = MAX(finder->cause->depth, MIN(depth, boundary));
    if (depth > boundary || value_is(slice, intake, KIND(UNKNOWN)))
        return;
    struct patch repair = chain_repair(finder, trail, intake, type, normal);
    uint32_t argument = value_is(slice, intake, KIND(LIBRARY)) ? value_at(slice, intake)->extra : 0;
    chain_add_candidate(finder, ACTION_CONSTRAIN, blame_intake_position(slice, intake) + argument,
                        blame_anchor(slice, intake), &repair);
}

/* Whether the store only copies a byte of the input into a buffer, which is parsed later. */
static bool buffers_input(const struct slice *slice, value_id store)
{
    AUTO_VEC trail_t pointer = {0};
    value_id source = value_at(slice, store)->a;
    while (value_is(slice, source, KIND(LOAD) | KIND(CAST) | KIND(RETURN)))
        source = value_at(slice, source)->a;
    trail_follow(slice, value_at(slice, store)->b, TRAIL_POINTER, &pointer);
    const struct value *block = value_at(slice, trail_find(slice, &pointer, KIND(BLOCK)));
    return value_is(slice, source, KIND(FIELD)) && value_at(slice, source)->size == 1 &&
           trail_fills_table(slice, store) && value_has(slice, block->a, IS_VARIABLE);
}

void chain_find_producer(struct finder *finder, const trail_t *number)
{
    const struct slice *slice = finder->slice;
    value_id intake = trail_intake(slice, number), store = trail_find(slice, number, KIND(STORE));
    value_id producer = value_is(slice, intake, KIND(LOAD)) ? store : intake;
    if (!producer)
        return;
    place_t owner = producer == store ? find_owner(slice, store) : 0;
    finder->cause->producer = hash_number(blame_position(slice, value_place(slice, producer), 1),
                                          blame_position(slice, owner, 1));
    finder->cause->is_produced_in_bulk =
        producer == store && (!owner || buffers_input(slice, store)) &&
        (site_of(slice, store)->is_spread || site_of(slice, store)->callee);
}
