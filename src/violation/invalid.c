/* A value that is no use at all: a NULL or wild pointer, or a divisor of zero. The check belongs
 * where the function at fault took it in. */
#include "base/hash.h"
#include "violation/finder.h"

/* A function that stores what a call gave it, untested, hands the failure on to all who load it. */
static void find_stored_result(struct finder *finder, const trail_t *trail, enum trail_type type)
{
    const struct slice *slice = finder->slice;
    for (size_t i = trail->count; i-- > 1;) {
        value_id result = trail->items[i], store = trail->items[i - 1];
        if (!value_is(slice, store, KIND(STORE)))
            continue;
        /* An inlined call leaves only its constant, in a function of another name. */
        struct program *program = slice->program;
        bool is_inlined = value_is(slice, result, KIND(CONSTANT)) &&
                          program_source(program, value_place(slice, result))->count >
                              program_source(program, value_place(slice, store))->count;
        bool is_chosen = value_is(slice, result, KIND(CONSTANT)) &&
                         site_of(slice, result) != site_of(slice, store) &&
                         site_of(slice, store)->effect.operation == OPERATION_COPY &&
                         value_has(slice, result, WAS_CHOSEN);
        if (value_is(slice, result, KIND(RETURN) | KIND(LIBRARY)) || is_inlined || is_chosen) {
            struct patch repair = chain_repair(finder, trail, store, type, 1);
            finder->cause->producer =
                hash_number(blame_position(slice, value_place(slice, store), 2),
                            blame_position(slice, value_place(slice, result), 2));
            finder_note(finder, VIOLATION_UNTESTED, finder->cause->producer,
                        value_place(slice, store), store);
            chain_add_candidate(finder, ACTION_CONSTRAIN, finder->cause->producer,
                                value_place(slice, store), &repair);
        }
        return;
    }
}

/* Garbage that was loaded from an object often means that the object is not what it was taken for.
 */
static void follow_object(struct finder *finder, value_id load)
{
    const struct slice *slice = finder->slice;
    AUTO_VEC trail_t object = {0};
    trail_follow(slice, value_at(slice, load)->b, TRAIL_POINTER, &object);
    value_id intake = trail_intake(slice, &object);
    chain_add(finder, value_at(slice, load)->b, SIDE_OBJECT, NO_LINK);
    if (blame_depth(slice, intake) > blame_boundary(slice))
        return;

    chain_add_candidate(finder, ACTION_CONSTRAIN,
                        blame_position(slice, blame_anchor(slice, intake), 2),
                        blame_anchor(slice, intake), NULL);
}

static bool is_global(const struct slice *slice, value_id load)
{
    return value_is(slice, load, KIND(LOAD)) &&
           value_is(slice, value_at(slice, load)->b, KIND(GLOBAL));
}

void invalid_examine(struct finder *finder, const trail_t *trail, enum flaw flaw)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    enum trail_type type = flaw == FLAW_DIVISOR ? TRAIL_NUMBER : TRAIL_POINTER;
    value_id intake = trail_intake(slice, trail), end = *vec_last(trail);
    cause->flaw = flaw;
    chain_add(finder, trail->items[0], type == TRAIL_NUMBER ? SIDE_NUMBER : SIDE_POINTER, NO_LINK);
    struct patch repair = chain_repair(finder, trail, end, type, 1);
    if (flaw == FLAW_UNSET) {
        cause->producer = blame_position(slice, value_place(slice, end), 2);
        finder_note(finder, VIOLATION_UNSET, cause->producer, value_place(slice, end), end);
        chain_add_candidate(finder, ACTION_CONSTRAIN, cause->producer, value_place(slice, end),
                            &repair);
        return;
    }
    if (is_global(slice, end))
        chain_add_candidate(finder, ACTION_CONSTRAIN, value_at(slice, end)->extra,
                            value_place(slice, end), &repair);
    if (flaw == FLAW_NULL)
        find_stored_result(finder, trail, type);
    chain_blame_intake(finder, trail, type, 1);
    if (flaw == FLAW_NULL && value_is(slice, intake, KIND(RETURN)) &&
        blame_depth(slice, intake) == 1)
        cause->producer = blame_anchor_position(slice, intake);
    if (is_global(slice, intake) && end == intake)
        cause->depth = 1;
    if (value_is(slice, intake, KIND(LOAD)) && !is_global(slice, intake))
        follow_object(finder, intake);
}
