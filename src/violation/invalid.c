/* A value that is no use at all: a NULL or wild pointer, or a divisor of zero. The check belongs
 * where the function at fault took it in. */
#include "base/hash.h"
#include "violation/objects.h"

/* Whether the NULL that `store` wrote came straight from a call, which may have been inlined. */
static bool is_failure(const struct slice *slice, value_id result, value_id store)
{
    const struct site *site = site_of(slice, store);
    if (value_at(slice, result)->bits || (!site->callee && site->effect.size < sizeof(uint64_t)))
        return false;
    if (!value_is(slice, result, KIND(CONSTANT) | KIND(LOAD)))
        return value_is(slice, result, KIND(RETURN) | KIND(LIBRARY));
    /* An inlined call leaves only the value, in a function of another name. */
    struct path_frame caller = path_meeting(slice, result, store);
    const struct source_frame *maker =
        program_own_frame(slice->program, value_place(slice, result));
    return (maker && caller.source && strcmp(maker->function, caller.source->function) != 0) ||
           (value_is(slice, result, KIND(CONSTANT)) && site_of(slice, result) != site &&
            site->effect.operation == OPERATION_COPY && value_has(slice, result, WAS_CHOSEN));
}

/* A function that stores what a call gave it, untested, hands the failure on to all who load it. */
static void find_stored_result(struct finder *finder, const trail_t *trail, enum trail_type type)
{
    const struct slice *slice = finder->slice;
    for (size_t i = trail->count; i-- > 1;) {
        value_id result = trail->items[i], store = trail->items[i - 1];
        if (!value_is(slice, store, KIND(STORE)))
            continue;
        if (!is_failure(slice, result, store))
            return;
        struct patch repair = chain_repair(finder, trail, store, type, 1);
        struct path_frame keeper = path_meeting(slice, store, result),
                          caller = path_meeting(slice, result, store);
        uint64_t key = hash_number(lifetime_line(&keeper), lifetime_line(&caller));
        finder_note(finder, VIOLATION_UNTESTED, key, path_spot(keeper), store);
        chain_add_candidate(finder, ACTION_CONSTRAIN, key, keeper.place, &repair);
        return;
    }
}

/* Those who use an object cannot tell that its maker has left a member unset. */
static void blame_maker(struct finder *finder, value_id blank)
{
    const struct unset_member *unset = &finder->slice->lives.unset;
    const source_frames_t *frames = program_source(finder->slice->program, unset->maker);
    const char *maker = unset->maker && unset->inlined < frames->count
                            ? frames->items[unset->inlined].function
                            : "";
    finder_note(finder, VIOLATION_UNSET, hash_text(unset->member, maker),
                unset->maker ? (struct spot){unset->maker, unset->inlined}
                             : (struct spot){value_place(finder->slice, blank)},
                blank);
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
        finder_note(finder, VIOLATION_UNSET, cause->producer,
                    (struct spot){value_place(slice, end)}, end);
        chain_add_candidate(finder, ACTION_CONSTRAIN, cause->producer, value_place(slice, end),
                            &repair);
        return;
    }
    if (slice->lives.unset.member)
        return blame_maker(finder, end);
    if (is_global(slice, end))
        chain_add_candidate(finder, ACTION_CONSTRAIN, value_at(slice, end)->extra,
                            value_place(slice, end), &repair);
    cause->refusal = slice->fault.refusal ? value_place(slice, slice->fault.refusal) : 0;
    if (flaw == FLAW_NULL && !slice->lives.cast.place)
        find_stored_result(finder, trail, type);
    chain_blame_intake(finder, trail, type, 1);
    if (flaw == FLAW_NULL && value_is(slice, intake, KIND(RETURN)) &&
        blame_depth(slice, intake) == 1)
        cause->producer = blame_anchor_position(slice, intake);
    if (is_global(slice, intake) && end == intake)
        cause->depth = 1;
    if (value_is(slice, intake, KIND(LOAD)) && !is_global(slice, intake))
        chain_add(finder, value_at(slice, intake)->b, SIDE_OBJECT, NO_LINK);
}
