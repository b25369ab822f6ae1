/* A value that is no use at all: a NULL or wild pointer, or a divisor of zero. The check belongs
 * where the function at fault took it in. */
#include "base/hash.h"
#include "cause/finder.h"

/* A function that stores what a call gave it, untested, hands the failure on to all who load it. */
static void find_stored_result(struct finder *finder, const trail_t *trail, enum trail_type type)
{
    const struct history *history = finder->history;
    for (size_t i = trail->count; i-- > 1;) {
        value_id result = trail->items[i], store = trail->items[i - 1];
        if (!value_is(history, store, KIND(STORE)))
            continue;
        /* An inlined call leaves only its constant, in a function of another name. */
        struct program *program = runner_target(history->runner)->program;
        bool is_inlined = value_is(history, result, KIND(CONSTANT)) &&
                          program_source(program, value_place(history, result))->count >
                              program_source(program, value_place(history, store))->count;
        bool is_chosen = value_is(history, result, KIND(CONSTANT)) &&
                         site_of(history, result) != site_of(history, store) &&
                         site_of(history, store)->effect.operation == OPERATION_COPY &&
                         value_has(history, result, WAS_CHOSEN);
        if (value_is(history, result, KIND(RETURN) | KIND(LIBRARY)) || is_inlined || is_chosen) {
            struct patch repair = chain_repair(finder, trail, store, type, 1);
            finder->cause->producer =
                hash_number(blame_position(history, value_place(history, store), 2),
                            blame_position(history, value_place(history, result), 2));
            chain_add_fix(finder, FIX_RESULT, finder->cause->producer, value_place(history, store),
                          &repair);
        }
        return;
    }
}

/* Garbage that was loaded from an object often means that the object is not what it was taken for.
 */
static void follow_object(struct finder *finder, value_id load)
{
    const struct history *history = finder->history;
    AUTO_VEC trail_t object = {0};
    trail_follow(history, value_at(history, load)->b, TRAIL_POINTER, &object);
    value_id intake = trail_intake(history, &object);
    chain_add(finder, value_at(history, load)->b, SIDE_OBJECT, NO_LINK);
    if (blame_depth(history, intake) > blame_boundary(history))
        return;

    chain_add_fix(finder, FIX_OBJECT, blame_position(history, blame_anchor(history, intake), 2),
                  blame_anchor(history, intake), NULL);
}

static bool is_global(const struct history *history, value_id load)
{
    return value_is(history, load, KIND(LOAD)) &&
           value_is(history, value_at(history, load)->b, KIND(GLOBAL));
}

void invalid_examine(struct finder *finder, const trail_t *trail, enum flaw flaw)
{
    const struct history *history = finder->history;
    struct cause *cause = finder->cause;
    enum trail_type type = flaw == FLAW_DIVISOR ? TRAIL_NUMBER : TRAIL_POINTER;
    value_id intake = trail_intake(history, trail), end = *vec_last(trail);
    cause->flaw = flaw;
    chain_add(finder, trail->items[0], type == TRAIL_NUMBER ? SIDE_NUMBER : SIDE_POINTER, NO_LINK);
    struct patch repair = chain_repair(finder, trail, end, type, 1);
    if (flaw == FLAW_UNSET) {
        cause->producer = blame_position(history, value_place(history, end), 2);
        chain_add_fix(finder, FIX_UNSET, cause->producer, value_place(history, end), &repair);
        return;
    }
    if (is_global(history, end))
        chain_add_fix(finder, FIX_UNSET, value_at(history, end)->extra, value_place(history, end),
                      &repair);
    if (flaw == FLAW_NULL)
        find_stored_result(finder, trail, type);
    chain_blame_intake(finder, trail, type, 1);
    if (flaw == FLAW_NULL && value_is(history, intake, KIND(RETURN)) &&
        blame_depth(history, intake) == 1)
        cause->producer = blame_anchor_position(history, intake);
    if (is_global(history, intake) && end == intake)
        cause->depth = 1;
    if (value_is(history, intake, KIND(LOAD)) && !is_global(history, intake))
        follow_object(finder, intake);
}
