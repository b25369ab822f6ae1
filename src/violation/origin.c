#include "violation/origin.h"

/* Whether the value is a number put together from parts, of which chance decides the larger. */
static bool is_assembled(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    if (value->kind < VALUE_SUM || !value_has(slice, value->a, IS_VARIABLE) ||
        !value_has(slice, value->b, IS_VARIABLE))
        return false;
    uint64_t a = value_at(slice, value->a)->bits, b = value_at(slice, value->b)->bits;
    enum operation operation = site_of(slice, id)->effect.operation;
    /* Compilers add where they know that no bits meet. */
    return operation == OPERATION_OR ||
           (value->kind == VALUE_SUM && operation != OPERATION_SUBTRACT &&
            ((trail_is_byte(slice, value->a) && !(b & 0xff)) ||
             (trail_is_byte(slice, value->b) && !(a & 0xff))));
}

/* Whether the value is a field that was cut out of a larger number, as a bit reader does. A mask in
 * the function at fault is only a part of its operation. */
static bool is_extracted(const struct slice *slice, value_id id, value_id user)
{
    enum operation operation = site_of(slice, id)->effect.operation;
    return value_is(slice, id, KIND(COMPUTED)) &&
           (operation == OPERATION_SHIFT_RIGHT || operation == OPERATION_AND) &&
           (blame_depth(slice, id) > 1 || !blame_encloses(slice, id, user));
}

struct origin origin_find(const struct slice *slice, const trail_t *trail, value_id operation)
{
    value_id source = 0, keeper = operation;
    vec_each (id, trail) {
        bool is_store = value_is(slice, *id, KIND(STORE));
        if (!value_has(slice, *id, IS_VARIABLE) || value_is(slice, *id, KIND(BLANK)) ||
            (is_store && trail_fills_table(slice, *id)))
            break;
        keeper = is_store && !site_of(slice, *id)->callee ? *id : keeper;
        source = *id;
        if (is_assembled(slice, *id) || is_extracted(slice, *id, operation))
            break;
    }
    struct origin origin = {source};
    if (!source)
        return origin;
    origin.key = blame_meeting_position(slice, source, keeper, &origin.place);
    origin.is_stored = keeper != operation;
    origin.is_local = !origin.is_stored && blame_depth(slice, source) == 1;
    /* GCC may count the store of an inlined reader's result as a part of that reader. */
    if (origin.is_stored && blame_position(slice, origin.place, 1) ==
                                blame_position(slice, value_place(slice, keeper), 1))
        origin.key = blame_position(slice, value_place(slice, keeper), 2);
    return origin;
}
