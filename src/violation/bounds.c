/* A pointer leaves its object in one of two ways. Either one number throws it out, and the fault
 * lies with the code that took that number in; or it walks off the end, and the fault lies with the
 * code that drives the walk. Either way the object may also just be too small. */
#include "base/hash.h"
#include "history/numbers.h"
#include "history/path.h"
#include "violation/finder.h"

enum {
    FAR_OFFSET = 4096, /* bytes: past any redzone or record, so no cursor got there by walking */
    WALK_OFFSETS = 3,  /* a pointer that has been moved this often is a cursor */
    MAX_RELATIVES = 256,
    MAX_HEADER = 16, /* what an allocator's wrapper may add to a size */

    MAX_PADDING = 1 << 24,
};

struct overrun {
    struct finder *finder;
    const struct slice *slice;
    const trail_t *pointer;
    value_id object;     /* the end of the pointer's trail */
    struct range extent; /* of that object; empty if not known */
    value_id sum;        /* that added the culprit, or 0 */
    trail_t number;      /* of the index, length or limit that drives the access; or empty */
    bool is_far;
    value_id counter; /* of the loop that adds most to the index, or 0 */
    value_id limit;   /* of that loop */
};

static void find_object(struct overrun *overrun)
{
    const struct value *object = value_at(overrun->slice, overrun->object);
    struct range near = overrun->finder->slice->block;
    bool is_field = crash_is(&overrun->slice->crash, KIND_PAST_FIELD);
    if (object->kind == VALUE_BLOCK && object->a && !is_field)
        overrun->extent = (struct range){object->bits, object->bits + object->extra};
    else if (is_field || (object->bits >= near.start && object->bits <= near.end))
        overrun->extent = near;
}

/* The size of the object, or as much as any could have. */
static uint64_t room_of(const struct overrun *overrun)
{
    struct range extent = overrun->extent.end ? overrun->extent : overrun->slice->fault.object;
    return extent.end ? extent.end - extent.start : UINT64_MAX;
}

static bool is_inside(const struct overrun *overrun, uint64_t address)
{
    return address >= overrun->extent.start && address < overrun->extent.end;
}

static bool is_error_code(const struct slice *slice, const trail_t *number)
{
    const struct value *end = value_at(slice, *vec_last(number));
    return end->kind == VALUE_CONSTANT && (int32_t)end->bits < 0 &&
           !trail_find(slice, number, KIND(SUM));
}

/* A counter or a cursor was last set to itself plus a little. It is not what went wrong. */
static bool is_counter(const struct slice *slice, const trail_t *number)
{
    if (is_error_code(slice, number))
        return false;
    value_id sum = trail_find(slice, number, KIND(SUM) | KIND(RETURN));
    if (!value_has(slice, number->items[0], IS_VARIABLE))
        return !trail_find(slice, number, KIND(RETURN));
    return value_is(slice, sum, KIND(SUM)) && value_has(slice, sum, IS_REPEATED);
}

static bool is_far(const struct overrun *overrun, value_id sum)
{
    int64_t amount = trail_amount(overrun->slice, sum);
    uint64_t result = value_at(overrun->slice, sum)->bits;
    if (value_has(overrun->slice, sum, IS_REPEATED) || (amount >= 0 && amount < FAR_OFFSET))
        return false;
    if (overrun->extent.end)
        return result - overrun->extent.start >=
               overrun->extent.end - overrun->extent.start + (amount < 0 ? 0 : FAR_OFFSET / 16);
    return overrun->finder->slice->crash.signal ||
           overrun->finder->slice->fault.address - result < FAR_OFFSET;
}

/* The counter in an index such as row * width + column, if the function's own loop steps it. */
static value_id find_counter(const struct slice *slice, value_id id, int reach)
{
    const struct value *value = value_at(slice, id);
    if (!reach || value->kind < VALUE_CAST || slice_is_nested(slice, id))
        return 0;
    if (value->flags & IS_REPEATED)
        return id;
    value_id main = trail_next(slice, id, TRAIL_NUMBER);
    return find_counter(slice, main, reach - 1)
               ?: find_counter(slice, main == value->a ? value->b : value->a, reach - 1);
}

/* Whether a loop has led the index to just past the end. */
static bool is_sweep(struct overrun *overrun, value_id index)
{
    enum { REACH = 8, JUST_PAST = 64 };
    if (overrun->finder->slice->fault.address - overrun->extent.end >= JUST_PAST ||
        overrun->finder->cause->arrivals < 2)
        return false;
    overrun->counter = overrun->counter ?: find_counter(overrun->slice, index, REACH);
    return find_counter(overrun->slice, index, REACH);
}

static bool try_number(struct overrun *overrun, value_id id)
{
    trail_follow(overrun->slice, id, TRAIL_NUMBER, &overrun->number);
    if (id && (is_sweep(overrun, id) || is_counter(overrun->slice, &overrun->number)))
        overrun->number.count = 0;
    return overrun->number.count;
}

/* The number that took the pointer far from its object, or else a length, or else the last that
 * came from data. */
static bool find_culprit(struct overrun *overrun)
{
    const struct slice *slice = overrun->slice;
    value_id farthest = 0, last = 0, intake = trail_intake(slice, overrun->pointer);
    size_t offsets = 0;
    vec_each (id, overrun->pointer) {
        if (!value_is(slice, *id, KIND(SUM)) || !trail_addend(slice, *id))
            continue;
        if (is_far(overrun, *id) && (!farthest || magnitude(trail_amount(slice, *id)) >
                                                      magnitude(trail_amount(slice, farthest))))
            farthest = *id;
        offsets += (trail_amount(slice, *id) != 0) +
                   (value_has(slice, *id, IS_REPEATED) ? WALK_OFFSETS : 0);
        bool is_near =
            *id > intake || value_is(slice, intake, KIND(RETURN)) || slice_is_nested(slice, intake);
        bool is_sound = is_inside(overrun, value_at(slice, *id)->bits) &&
                        blame_depth(slice, *id) > 1 &&
                        overrun->finder->slice->fault.address - value_at(slice, *id)->bits > 8;
        if (!last && is_near && !is_sound && try_number(overrun, trail_addend(slice, *id)))
            last = *id;
    }
    overrun->is_far = farthest && try_number(overrun, trail_addend(slice, farthest));
    overrun->sum = overrun->is_far ? farthest : 0;
    if (overrun->is_far)
        return true;
    value_id length = overrun->finder->slice->fault.length;
    bool starts_outside = overrun->extent.end && last &&
                          !is_inside(overrun, value_at(slice, overrun->pointer->items[0])->bits);
    if (length && !starts_outside &&
        (try_number(overrun, length) || blame_depth(slice, length) > 1)) {
        trail_follow(slice, length, TRAIL_NUMBER, &overrun->number);
        return true;
    }
    overrun->sum = offsets < WALK_OFFSETS ? last : 0;
    return try_number(overrun, overrun->sum ? trail_addend(slice, overrun->sum) : 0);
}

/* Adds what a value was made from, as far as it varies. */
static void list_relatives(const struct slice *slice, value_id id, struct map *ret)
{
    size_t next = ret->count, end = next + MAX_RELATIVES;
    for (map_add(ret, id); next < MIN(ret->count, end); next++) {
        const struct value *value = value_at(slice, ret->entries[next].key);
        if (value->kind < VALUE_RETURN)
            continue;
        if (value_has(slice, value->a, IS_VARIABLE))
            map_add(ret, value->a);
        if (value->kind >= VALUE_SUM && value_has(slice, value->b, IS_VARIABLE))
            map_add(ret, value->b);
    }
}

/* The site of the loop's step that made the value, or 0. */
static uint32_t stepping_site(const struct slice *slice, value_id id)
{
    AUTO_VEC trail_t trail = {0};
    trail_follow(slice, id, TRAIL_NUMBER, &trail);
    value_id sum = trail_find(slice, &trail, KIND(SUM));
    return value_has(slice, sum, IS_REPEATED) && !slice_is_nested(slice, sum)
               ? value_at(slice, sum)->site
               : 0;
}

/* The limit of the counter's loop, or else of the innermost loop that has one from data; or 0. A
 * loop that counts down starts from its limit. */
static value_id find_limit(const struct overrun *overrun, value_id *test)
{
    enum { MAX_TESTS = 24 };
    const struct slice *slice = overrun->slice;
    const trail_t *tests = &overrun->finder->slice->tests;
    value_id found = 0;
    for (size_t i = 0; i < MIN(tests->count, MAX_TESTS); i++) {
        const struct value *value = value_at(slice, tests->items[i]);
        uint32_t first = stepping_site(slice, value->a),
                 step = first ?: stepping_site(slice, value->b);
        value_id limit = first && value_has(slice, value->b, IS_VARIABLE) ? value->b : value->a;
        bool is_counters = overrun->counter && step == value_at(slice, overrun->counter)->site;
        if (!step || !value_has(slice, limit, IS_VARIABLE) || (found && !is_counters))
            continue;
        found = limit;
        *test = tests->items[i];
        if (is_counters)
            break;
    }
    /* A loop that moves a pointer stops at another, which is the start plus the limit. */
    while (value_is(slice, found, KIND(SUM)) && !value_has(slice, found, IS_REPEATED) &&
           !slice_is_nested(slice, found) &&
           slice_is_pointer(slice, value_at(slice, trail_next(slice, found, TRAIL_POINTER))->bits))
        found = trail_addend(slice, found) ?: trail_next(slice, found, TRAIL_POINTER);
    return found;
}

/* Whether one of the functions at fault made the value itself, and not a routine inlined in it. */
static bool is_at_fault(const struct overrun *overrun, value_id id)
{
    struct program *program = overrun->slice->program;
    const struct source_frame *own = program_own_frame(program, value_place(overrun->slice, id));
    AUTO_VEC own_frames_t frames =
        crash_own_frames(&overrun->finder->slice->crash, program, overrun->finder->cause->depth);
    vec_each (frame, &frames)
        if (own && !strcmp(own->function, (*frame)->function))
            return true;
    return false;
}

/* Whether the frames at fault compare anything that comes from the block's size, or from a pointer
 * to its end. Then checking is their habit, and each check that is missing is a bug of its own. */
static bool knows_size(const struct overrun *overrun)
{
    const struct slice *slice = overrun->slice;
    AUTO_VEC trail_t size = {0};
    AUTO(map_free) struct map compared = {0};
    trail_follow(slice, value_at(slice, overrun->object)->a, TRAIL_NUMBER, &size);
    vec_each (test, &overrun->finder->slice->tests)
        if (*test > overrun->object && is_at_fault(overrun, *test) &&
            value_at(slice, *test)->a != value_at(slice, *test)->b &&
            value_has(slice, value_at(slice, *test)->a, IS_VARIABLE) &&
            value_has(slice, value_at(slice, *test)->b, IS_VARIABLE)) {
            list_relatives(slice, value_at(slice, *test)->a, &compared);
            list_relatives(slice, value_at(slice, *test)->b, &compared);
        }
    vec_each (id, &size) {
        const struct value *value = value_at(slice, *id);
        if (overrun->extent.end - overrun->extent.start - value->bits <= MAX_HEADER &&
            map_find(&compared, *id))
            return true;
        if (value->kind >= VALUE_SUM && !slice_is_nested(slice, *id))
            break;
    }
    return false;
}

static struct patch pad_block(const struct overrun *overrun)
{
    const struct site *site = site_of(overrun->slice, overrun->object);
    const struct value *block = value_at(overrun->slice, overrun->object);
    uint64_t reach =
        overrun->finder->slice->fault.address - block->bits + overrun->finder->slice->crash.size;
    struct patch patch;
    memset(&patch, 0, sizeof patch);
    if (block->kind != VALUE_BLOCK || !block->a || !site->callee || reach > MAX_PADDING)
        return patch;
    patch.point.place = site->place;
    patch.point.reg = ARGUMENT_REGISTERS[site->callee->length - 1];
    patch.point.size = 8;
    patch.action = PATCH_ADD;
    patch.low = patch.high = (int64_t)value_at(overrun->slice, block->a)->bits;
    patch.value = (int64_t)(reach + FAR_OFFSET);
    return patch;
}

/* A block is known by the call, in the frames at fault, that allocated it. */
static uint64_t identify_object(const struct overrun *overrun)
{
    const struct slice *slice = overrun->slice;
    const struct value *object = value_at(slice, overrun->object);
    if (object->kind != VALUE_BLOCK)
        return object->kind == VALUE_GLOBAL
                   ? object->bits
                   : object->bits - slice->frames.items[slice_frame(slice, overrun->object)].stack;
    return blame_position(slice, blame_anchor(slice, overrun->object), 2);
}

/* A limit that the block's size was not worked out from need not agree with it. */
static void blame_limit(const struct overrun *overrun, const struct patch *repair)
{
    const struct slice *slice = overrun->slice;
    const struct value *block = value_at(slice, overrun->object);
    AUTO_VEC trail_t limit = {0};
    AUTO(map_free) struct map size = {0};
    trail_follow(slice, overrun->limit, TRAIL_NUMBER, &limit);
    list_relatives(slice, block->a, &size);
    list_relatives(slice, block->b, &size);
    value_id store = trail_find(slice, &limit, KIND(STORE));
    vec_each (id, &limit) {
        if (map_find(&size, *id))
            return;
        if (*id < store && value_is(slice, *id, KIND(SUM) | KIND(COMPUTED)))
            break;
    }
    if (store && !site_of(slice, store)->is_spread) {
        place_t place = chain_point(slice, store).caller ?: value_place(slice, store);
        chain_add_candidate(overrun->finder, ACTION_GROW,
                            hash_number(identify_object(overrun), blame_position(slice, place, 2)),
                            place, repair);
    }
}

/* The last test by the function at fault that is not one of a pointer for NULL, or 0. */
static value_id find_last_range_test(const struct overrun *overrun)
{
    const struct slice *slice = overrun->slice;
    trail_t rest = overrun->finder->slice->tests;
    for (value_id test; (test = blame_last_test(slice, &rest, overrun->finder->cause->depth));
         rest.items++, rest.count--) {
        const struct value *value = value_at(slice, test), *operand = value_at(slice, value->a);
        if ((value->b && value->b != value->a) || operand->size < 8 ||
            (operand->bits && !slice_is_pointer(slice, operand->bits)))
            return test;
    }
    return 0;
}

/* Where no sanitizer watches, each line that writes out of bounds is a bug of its own, though
 * one caller hands them all their length. Identifies that line, or is 0. */
static uint64_t unwatched_writer(const struct overrun *overrun)
{
    const struct crash *crash = &overrun->finder->slice->crash;
    if (!overrun->slice->is_unwatched || crash->access != ACCESS_WRITE)
        return 0;
    AUTO_VEC own_frames_t frames = crash_own_frames(crash, overrun->slice->program, 1);
    return frames.count ? hash_text(frames.items[0]->line, frames.items[0]->function) : 0;
}

static void blame_size(struct overrun *overrun)
{
    struct finder *finder = overrun->finder;
    const struct slice *slice = overrun->slice;
    const struct value *block = value_at(slice, overrun->object);
    struct patch repair = pad_block(overrun);
    if (block->kind == VALUE_BLOCK)
        chain_add(finder,
                  value_has(slice, block->b, IS_VARIABLE) &&
                          !value_has(slice, block->a, IS_VARIABLE)
                      ? block->b
                      : block->a,
                  SIDE_SIZE, NO_LINK);
    if ((block->kind == VALUE_BLOCK && wrap_examine_size(finder, overrun->object)) ||
        terminator_examine(finder)) {
        finder->cause->candidate_count = 0;
        return;
    }
    if (overrun->is_far || !value_is(slice, overrun->object, KIND(BLOCK) | KIND(LOCAL)))
        return;
    if (block->kind == VALUE_BLOCK && overrun->limit)
        blame_limit(overrun, &repair);
    AUTO_VEC own_frames_t frames =
        crash_own_frames(&finder->slice->crash, slice->program, finder->cause->depth);
    uint64_t key = hash_text(identify_object(overrun) ^ unwatched_writer(overrun),
                             frames.count ? (*vec_last(&frames))->function : "");
    value_id test = find_last_range_test(overrun);
    value_id store = overrun->sum ? trail_find(slice, &overrun->number, KIND(STORE)) : 0;
    /* An index that another function produced is that one's doing. */
    bool is_own = blame_depth(slice, overrun->object) <= finder->cause->depth &&
                  !(store && slice_is_nested(slice, store));
    if (is_own && (block->kind == VALUE_LOCAL || !knows_size(overrun)))
        chain_add_candidate(finder, ACTION_GROW, key, blame_anchor(slice, overrun->object),
                            &repair);
    else if (test && !overrun->sum && !finder->slice->fault.length)
        chain_add_candidate(finder, ACTION_GROW, hash_number(key, value_place(slice, test)),
                            value_place(slice, test), &repair);
}

/* No check of the number serves the crashes that differ in this. */
static void set_apart(struct cause *cause, uint64_t difference)
{
    cause->producer = hash_number(cause->producer, difference);
    for (size_t i = 0; i < cause->candidate_count; i++)
        if (cause->candidates[i].action == ACTION_CONSTRAIN)
            cause->candidates[i].key = hash_number(cause->candidates[i].key, difference);
}

static void blame_number(struct overrun *overrun)
{
    struct finder *finder = overrun->finder;
    const struct slice *slice = overrun->slice;
    struct cause *cause = finder->cause;
    uint8_t user = overrun->sum
                       ? chain_add_link(finder, overrun->sum, LINK_ADDED, SIDE_NUMBER, NO_LINK)
                       : NO_LINK;
    if (user != NO_LINK)
        cause->links[user].point.reg = NO_REGISTER;
    chain_add(finder, overrun->number.items[0], SIDE_NUMBER, user);
    cause->flaw = is_error_code(slice, &overrun->number) ? FLAW_ERROR_CODE : FLAW_BOUNDS;
    cause->depth = overrun->sum ? MIN(blame_depth(slice, overrun->sum), blame_boundary(slice)) : 1;
    chain_blame_intake(finder, &overrun->number, TRAIL_NUMBER, 0);
    if (cause->flaw == FLAW_BOUNDS) {
        passed_test_find(overrun->finder, &overrun->number, room_of(overrun));
        chain_find_producer(finder, &overrun->number);
        wrap_examine_number(finder, &overrun->number,
                            !overrun->sum || trail_amount(slice, overrun->sum) > 0,
                            room_of(overrun));
    }
    /* The source of a copy and its target each need a check. */
    const struct library_function *callee = slice->sites.items[slice->last_site].callee;
    if (callee && callee->kind == LIBRARY_COPY && slice->crash.access == ACCESS_READ &&
        !cause->violation.kind)
        set_apart(cause, ACCESS_READ);
    if (cause->producer && cause->depth > 1)
        cause->producer ^= unwatched_writer(overrun);
}

static unsigned intake_depth(const struct slice *slice, value_id number)
{
    AUTO_VEC trail_t trail = {0};
    trail_follow(slice, number, TRAIL_NUMBER, &trail);
    return blame_depth(slice, trail_intake(slice, &trail));
}

/* No caller can know how long the text will be. */
static bool formats_text(const struct slice *slice)
{
    const struct library_function *callee = slice->sites.items[slice->last_site].callee;
    return callee && callee->kind == LIBRARY_FORMAT && slice->crash.access == ACCESS_WRITE;
}

static void blame_walk(struct overrun *overrun)
{
    struct finder *finder = overrun->finder;
    const struct slice *slice = overrun->slice;
    value_id intake = trail_intake(slice, overrun->pointer), test = 0,
             limit = find_limit(overrun, &test);
    unsigned depth = blame_depth(slice, intake);
    bool may_be_reader = value_is(slice, intake, KIND(LOAD));
    vec_each (id, overrun->pointer) {
        if (*id < intake || !value_is(slice, *id, KIND(SUM)) || !trail_addend(slice, *id))
            continue;
        /* An index that walks. */
        AUTO_VEC trail_t index = {0};
        trail_follow(slice, trail_addend(slice, *id), TRAIL_NUMBER, &index);
        value_id own = trail_intake(slice, &index);
        may_be_reader = value_is(slice, own, KIND(LOAD));
        depth = value_has(slice, index.items[0], IS_VARIABLE) || may_be_reader
                    ? blame_depth(slice, own)
                    : MIN(depth,
                          MAX(blame_depth(slice, own), limit ? intake_depth(slice, limit) : depth));
        chain_add(finder, index.items[0], SIDE_NUMBER, NO_LINK);
        break;
    }
    depth =
        may_be_reader && !finder->slice->crash.signal ? blame_skip_helpers(slice, depth) : depth;
    finder->cause->flaw = FLAW_BOUNDS;
    finder->cause->depth = formats_text(slice) ? 1 : MIN(depth, blame_boundary(slice));
    overrun->limit = limit;
    if (limit)
        chain_add(finder, limit, SIDE_LIMIT,
                  chain_add_link(finder, test, LINK_TESTED, SIDE_LIMIT, NO_LINK));
    AUTO_VEC trail_t trail = {0};
    trail_follow(slice, limit, TRAIL_NUMBER, &trail);
    wrap_examine_number(finder, &trail, true, room_of(overrun));
}

/* A pointer that was never moved, and leads nowhere, was garbage all along. */
static bool is_garbage(const struct overrun *overrun)
{
    const struct slice *slice = overrun->slice;
    if (value_is(slice, overrun->object, KIND(BLOCK) | KIND(LOCAL) | KIND(GLOBAL)))
        return false;
    vec_each (id, overrun->pointer)
        if (value_is(slice, *id, KIND(SUM)) &&
            slice_is_pointer(slice, value_at(slice, trail_next(slice, *id, TRAIL_POINTER))->bits))
            return false;
    return overrun->finder->slice->crash.signal &&
           !(overrun->finder->slice->fault.length &&
             slice_is_pointer(slice, value_at(slice, overrun->pointer->items[0])->bits));
}

/* One check serves the arrays of one size that a function uses itself, or hands on at one line. */
static uint64_t identify_array(const struct overrun *overrun, unsigned depth)
{
    const struct slice *slice = overrun->slice;
    AUTO_VEC own_frames_t frames = crash_own_frames(&slice->crash, slice->program, depth);
    const struct source_frame *owner = frames.count ? *vec_last(&frames) : NULL;
    return hash_number(owner ? hash_text(depth > 1 ? owner->line : 0, owner->function) : 0,
                       room_of(overrun));
}

/* A function that owns the array knows its size, whoever gave it the number. If that size is fixed,
 * no check in its caller serves another array too. */
static void blame_owner(const struct overrun *overrun)
{
    const struct slice *slice = overrun->slice;
    const struct value *object = value_at(slice, overrun->object);
    struct cause *cause = overrun->finder->cause;
    value_id intake = trail_intake(slice, overrun->pointer);
    unsigned depth = blame_depth(slice, intake);
    if (depth >= cause->depth)
        return;
    if (intake == overrun->object)
        cause->depth = depth;
    else if (!overrun->number.count && !overrun->limit)
        return;
    bool is_fixed =
        object->kind != VALUE_BLOCK || (object->a && !value_has(slice, object->a, IS_VARIABLE) &&
                                        !value_has(slice, object->b, IS_VARIABLE));
    if (is_fixed)
        set_apart(cause, identify_array(overrun, depth));
}

bool bounds_examine(struct finder *finder, const trail_t *pointer)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    struct overrun overrun = {finder, slice, pointer, *vec_last(pointer)};
    if (is_garbage(&overrun))
        return false;
    find_object(&overrun);
    (find_culprit(&overrun) ? blame_number : blame_walk)(&overrun);
    if (value_is(slice, overrun.object, KIND(BLOCK) | KIND(LOCAL) | KIND(GLOBAL)))
        blame_owner(&overrun);
    blame_size(&overrun);
    if (cause->violation.kind)
        cause->producer = cause->violation.key;
    chain_add(finder, pointer->items[0], SIDE_POINTER, NO_LINK);
    /* Where an array in a structure ends is not known. */
    if (crash_is(&slice->crash, KIND_PAST_FIELD))
        overrun.extent = (struct range){0};
    cause->block_start = overrun.extent.start;
    cause->block_size = overrun.extent.end - overrun.extent.start;
    cause->offset =
        overrun.extent.end ? (int64_t)(finder->slice->fault.address - overrun.extent.start) : 0;
    vec_free(&overrun.number);
    return true;
}
