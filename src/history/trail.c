#include "history/trail.h"

enum { MAX_TRAIL = 1 << 16, MAX_STEPS = 4 };

/* How much an operand looks like the pointer of its sum: valid, NULL, wild, or not at all. */
static int pointer_likeness(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    if (slice_is_pointer(slice, value->bits) || value_is(slice, id, KIND(GLOBAL) | KIND(LOCAL)))
        return 4;
    if (value->kind == VALUE_RETURN && !value->bits)
        return 3; /* a NULL is often made as a 32-bit zero */
    value_id core = id;
    for (int i = 0; i < MAX_STEPS && value_is(slice, core, KIND(SUM)) && !value_at(slice, core)->b;
         i++)
        core = value_at(slice, core)->a;
    if (value->size < 8 || value_is(slice, core, KIND(CAST) | KIND(COMPUTED)))
        return 0;
    return magnitude((int64_t)value->bits) >> 32 ? 2 : value->bits ? 1 : 3;
}

static bool may_swap(const struct slice *slice, value_id sum)
{
    const struct effect *effect = &site_of(slice, sum)->effect;
    bool is_address =
        effect->index != NO_REGISTER &&

        (effect->operation != OPERATION_ADD || effect->sources[1].kind == OPERAND_MEMORY);
    return effect->operation != OPERATION_SUBTRACT && (!is_address || effect->scale == 1);
}

static bool is_mask(uint64_t bits)
{
    return bits && !(bits & (bits + 1));
}

/* Where a value was made, before it was moved about. */
static value_id origin_of(const struct slice *slice, value_id id)
{
    while (value_is(slice, id, KIND(RETURN) | KIND(LOAD) | KIND(STORE) | KIND(CAST)) &&
           value_at(slice, id)->a)
        id = value_at(slice, id)->a;
    return id;
}

/* The operand that made a number what it is: the one that varies, that a mask is applied to, that
 * is the zero in a zero, or else the larger. */
static value_id main_operand(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id), *a = value_at(slice, value->a),
                       *b = value_at(slice, value->b);
    enum operation operation = site_of(slice, id)->effect.operation;
    if (operation == OPERATION_DIVIDE && value->kind == VALUE_COMPUTED)
        return value->b;
    if (value->flags & IS_REPEATED || operation == OPERATION_SHIFT_RIGHT ||
        slice_is_pointer(slice, a->bits))
        return value->a;
    if (operation == OPERATION_SHIFT_LEFT)
        return a->flags & IS_VARIABLE ? value->a : value->b;
    if (operation == OPERATION_AND && is_mask(a->bits) != is_mask(b->bits))
        return is_mask(a->bits) ? value->b : value->a;
    if (!value->bits && value->kind == VALUE_COMPUTED && !a->bits != !b->bits)
        return a->bits ? value->b : value->a;
    uint64_t x = magnitude(value_number(a)), y = magnitude(value_number(b));
    /* In row * width, which is larger is chance. The index is the one that was made later. */
    if (operation == OPERATION_MULTIPLY && a->flags & b->flags & IS_VARIABLE && x >> 16 <= y &&
        y >> 16 <= x)
        return origin_of(slice, value->a) > origin_of(slice, value->b) ? value->a : value->b;
    return x >= y ? value->a : value->b;
}

value_id trail_next(const struct slice *slice, value_id id, enum trail_type type)
{
    const struct value *value = value_at(slice, id);
    if (value->kind == VALUE_LIBRARY && type == TRAIL_NUMBER)
        return value->a;
    if (value->kind < VALUE_RETURN)
        return 0;
    if (value->kind < VALUE_SUM || !value->a || !value->b)
        return value->a;
    if (type == TRAIL_NUMBER)
        return main_operand(slice, id);
    bool swaps = (value->kind != VALUE_SUM || may_swap(slice, id)) &&
                 pointer_likeness(slice, value->b) > pointer_likeness(slice, value->a);
    return swaps ? value->b : value->a;
}

void trail_follow(const struct slice *slice, value_id id, enum trail_type type, trail_t *ret)
{
    for (ret->count = 0; id && ret->count < MAX_TRAIL; id = trail_next(slice, id, type))
        vec_push(ret, id);
}

value_id trail_find(const struct slice *slice, const trail_t *trail, unsigned kinds)
{
    vec_each (id, trail)
        if (value_is(slice, *id, kinds))
            return *id;
    return 0;
}

/* Whether the load is of a caller's variable as a whole, and not of a structure's field. */
static bool is_by_reference(const struct slice *slice, value_id load)
{
    const struct value *value = value_at(slice, load), *address = value_at(slice, value->b);
    return address->kind == VALUE_LOCAL && (uint32_t)address->bits == value->extra && value->a &&
           !value_is(slice, value->a, KIND(STORE));
}

value_id trail_intake(const struct slice *slice, const trail_t *trail)
{
    vec_each (id, trail)
        if (value_is(slice, *id, KIND(RETURN) | KIND(STORE) | KIND(LIBRARY)) ||
            (value_is(slice, *id, KIND(LOAD)) && !is_by_reference(slice, *id)))
            return *id;
    return trail->count ? *vec_last(trail) : 0;
}

value_id trail_addend(const struct slice *slice, value_id sum)
{
    const struct value *value = value_at(slice, sum);
    return trail_next(slice, sum, TRAIL_POINTER) == value->a ? value->b : value->a;
}

int64_t trail_amount(const struct slice *slice, value_id sum)
{
    return (int64_t)(value_at(slice, sum)->bits -
                     value_at(slice, trail_next(slice, sum, TRAIL_POINTER))->bits);
}

bool trail_is_byte(const struct slice *slice, value_id id)
{
    return value_at(slice, origin_of(slice, id))->size == 1;
}

bool trail_fills_table(const struct slice *slice, value_id store)
{
    const struct value *value = value_at(slice, store), *address = value_at(slice, value->b);
    return site_of(slice, store)->is_spread && address->kind == VALUE_SUM &&
           (address->b || address->flags & IS_REPEATED) &&
           ((uint32_t)address->bits == value->extra || address->flags & IS_REPEATED);
}
