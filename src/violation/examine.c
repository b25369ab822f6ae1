/* A missing check belongs where the bad value is made or taken in, not where it finally faults. So
 * each kind of fault follows its values back to that point. This reads nothing but the slice. */
#include "violation/objects.h"

static bool starts_from_null(const struct finder *finder, const trail_t *pointer)
{
    /* A zero that was computed is garbage that happens to be small. */
    bool is_null = false;
    vec_each (id, pointer) {
        const struct value *value = value_at(finder->slice, *id);
        if (is_null && value->kind == VALUE_COMPUTED)
            return false;
        is_null |= value->flags & HAS_BITS && !value->bits;
    }
    return is_null;
}

/* An overrun may well land in some other block that was freed. */
static bool is_stale(const struct finder *finder, const trail_t *pointer)
{
    const struct crash *crash = &finder->slice->crash;
    const struct value *object = value_at(finder->slice, *vec_last(pointer));
    return finder->slice->lives.is_pooled || crash_is(crash, "double-free") ||
           (crash_is(crash, "heap-use-after-free") &&
            (object->kind != VALUE_BLOCK || object->bits == finder->slice->block.start));
}

static void examine_pointer(struct finder *finder, const trail_t *pointer)
{
    const struct slice *slice = finder->slice;
    value_id event = slice->lives.event;
    value_id unset = trail_find(slice, pointer, KIND(UNSET) | KIND(COMPUTED));
    if (value_is(slice, unset, KIND(UNSET)) && !site_of(slice, unset)->is_library_call)
        invalid_examine(finder, pointer, FLAW_UNSET);
    else if (starts_from_null(finder, pointer))
        invalid_examine(finder, pointer, FLAW_NULL);
    else if (is_stale(finder, pointer))
        lifetime_examine(finder, pointer, value_is(slice, event, KIND(FREE)) ? event : 0);
    else if (slice->lives.unset.member || crash_is(&slice->crash, "bad-free") ||
             !bounds_examine(finder, pointer))
        invalid_examine(finder, pointer, FLAW_WILD);
}

static struct link link_of(const struct slice *slice, struct operand_place operand)
{
    if (!operand.point.place)
        return (struct link){0};
    return (struct link){operand.point,         operand.value,
                         {operand.point.place}, .time = slice->values.count,
                         .kind = LINK_COMPUTED, .size = operand.point.size};
}

/* What a check just before the access could test. */
static void add_operands(struct finder *finder, const trail_t *trail)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    cause->access = link_of(slice, slice->fault.value_place);
    cause->length = link_of(slice, slice->fault.length_place);
    cause->access.side = cause->flaw == FLAW_DIVISOR ? SIDE_NUMBER : SIDE_POINTER;
    value_id object = *vec_last(trail);
    struct point point = chain_point(slice, object);
    if (cause->flaw == FLAW_DIVISOR || !value_is(slice, object, KIND(LOCAL) | KIND(GLOBAL)) ||
        point.reg == NO_REGISTER)
        return;
    point.size = sizeof(uint64_t);
    cause->object =
        link_of(slice, (struct operand_place){point, (int64_t)value_at(slice, object)->bits});
    cause->object.time = object;
    cause->offset = (int64_t)slice->fault.address - cause->object.value;
}

static void examine_fault(struct finder *finder)
{
    const struct slice *slice = finder->slice;
    bool divides = crash_is(&slice->crash, KIND_DIVISION);
    AUTO_VEC trail_t trail = {0};
    trail_follow(slice, slice->fault.value, divides ? TRAIL_NUMBER : TRAIL_POINTER, &trail);
    if (!trail.count)
        return;
    if (divides)
        invalid_examine(finder, &trail, FLAW_DIVISOR);
    else
        examine_pointer(finder, &trail);
    add_operands(finder, &trail);
    finder->cause->helpers = MIN(blame_skip_helpers(slice, 1), finder->cause->depth) - 1;
}

void cause_examine(const struct slice *slice, struct cause *ret)
{
    *ret = (struct cause){.depth = 1,
                          .has_gap = slice->has_gap,
                          .arrival = slice->arrival,
                          .arrivals = slice->arrivals};
    struct finder finder = {slice, ret};
    if (slice->is_of_stray)
        ret->stray = slice->crash;
    if (crash_is_stop(&slice->crash))
        condition_examine(&finder);
    else
        examine_fault(&finder);
    type_examine(&finder);
}
