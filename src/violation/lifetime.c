/* A pointer outlived its block. Either a running function kept it across the call that freed or
 * moved the block, or it lay in memory and nobody cleared it. */
#include "base/hash.h"
#include "violation/objects.h"

uint64_t lifetime_line(const struct path_frame *frame)
{
    const struct source_frame *source = frame->source;
    return source_line_key(source, frame->place);
}

struct path_frame lifetime_keeper(const struct slice *slice, value_id store)
{
    AUTO_VEC trail_t stored = {0};
    trail_follow(slice, value_at(slice, store)->a, TRAIL_POINTER, &stored);
    value_id intake = trail_intake(slice, &stored);
    return path_meeting(slice, store,
                        intake && !value_is(slice, intake, KIND(STORE)) ? intake : store);
}

static bool is_move(const struct slice *slice, value_id free)
{
    return site_of(slice, free)->callee && site_of(slice, free)->callee->kind == LIBRARY_REALLOCATE;
}

/* The block stays usable. */
static struct patch keep_block(const struct finder *finder, value_id free)
{
    const struct slice *slice = finder->slice;
    struct patch patch;
    memset(&patch, 0, sizeof patch);
    patch.point.place = value_place(slice, free);
    patch.point.reg = ARGUMENT_REGISTERS[0];
    patch.point.size = 8;
    if (slice->lives.is_pooled) {
        patch.point.reg = ARGUMENT_REGISTERS[1];
        patch.action = PATCH_SET;
        patch.high = INT64_MAX;
        return patch;
    }
    patch.point.is_after = is_move(slice, free);
    patch.action = is_move(slice, free) ? PATCH_REVIVE : PATCH_SET;
    patch.low = (int64_t)finder->slice->block.start;
    patch.high =
        (int64_t)(is_move(slice, free) ? finder->slice->block.end : finder->slice->block.start);
    return patch;
}

/* Wrappers and destructors only pass the pointer on; the one who fetched it decided to free it. */
static value_id find_decision(const struct slice *slice, value_id free)
{
    AUTO_VEC trail_t freed = {0};
    trail_follow(slice, value_at(slice, free)->a, TRAIL_POINTER, &freed);
    return trail_find(slice, &freed, KIND(LOAD) | KIND(RETURN)) ?: trail_intake(slice, &freed) ?: free;
}

/* Where the stale pointer was borrowed: read from the same place that it was then freed from. */
static value_id find_loan(const struct slice *slice, const trail_t *pointer, value_id free)
{
    AUTO_VEC trail_t freed = {0};
    trail_follow(slice, value_at(slice, free)->a, TRAIL_POINTER, &freed);
    value_id owner = trail_find(slice, &freed, KIND(LOAD));
    vec_each (id, pointer)
        if (owner && *id < free && value_is(slice, *id, KIND(LOAD)) &&
            value_at(slice, *id)->extra == value_at(slice, owner)->extra)
            return *id;
    return 0;
}

static uint64_t decision_position(const struct slice *slice, value_id free)
{
    value_id decision = find_decision(slice, free);
    /* Whoever passes on a counted object does not know that it will die. */
    struct path_frame freer =
        path_meeting(slice, slice->lives.is_counted ? decision : free, decision);
    return lifetime_line(&freer);
}

/* `taken` is the last value on the pointer's trail from before the block was freed. */
static void examine_kept(struct finder *finder, const trail_t *pointer, value_id taken,
                         value_id free)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    AUTO_VEC trail_t earlier = {0};
    trail_follow(slice, taken, TRAIL_POINTER, &earlier);
    value_id intake = trail_intake(slice, &earlier);
    struct patch repair = keep_block(finder, free);
    const struct frame *holder = &slice->frames.items[slice_frame(slice, free)];
    cause->depth = blame_depth(slice, free);
    cause->taken = value_place(slice, intake ?: taken);
    if (slice->lives.is_counted && count_examine(finder, 0))
        return;
    /* An interpreter's loop keeps one pointer for ever, and each of its cases must renew that. */
    bool is_long_kept =
        holder->last_dispatch > intake && slice_frame(slice, intake) == slice_frame(slice, free);
    value_id loan = find_loan(slice, pointer, free);
    uint64_t call = blame_anchor_position(slice, free);
    if (!is_long_kept && (loan || blame_depth(slice, intake) <= blame_boundary(slice))) {
        uint64_t line = blame_anchor_position(slice, intake);
        chain_add_candidate(finder, ACTION_KEEP, line, blame_anchor(slice, intake), &repair);
        chain_add_candidate(finder, ACTION_KEEP, hash_number(line, decision_position(slice, free)),
                            blame_anchor(slice, intake), &repair);
    }
    chain_add_candidate(finder, ACTION_KEEP, ~call, blame_anchor(slice, free), &repair);
    cause->producer = is_long_kept ? call : 0;
}

/* The store that made two objects of one type own the block, as a shallow copy does; or 0. */
static value_id find_second_owner(const struct slice *slice, const trail_t *pointer, value_id store,
                                  value_id free)
{
    AUTO_VEC trail_t freed = {0};
    trail_follow(slice, value_at(slice, free)->a, TRAIL_POINTER, &freed);
    value_id other = trail_find(slice, &freed, KIND(STORE));
    bool is_alike = slice->lives.holder && slice->lives.holder == slice->lives.owner;
    bool frees_alike = crash_is(&slice->crash, "double-free") &&
                       value_at(slice, trail_find(slice, pointer, KIND(LOAD)))->site ==
                           value_at(slice, trail_find(slice, &freed, KIND(LOAD)))->site;
    return other && other != store && (is_alike || frees_alike) ? MAX(store, other) : 0;
}

/* Whoever frees a block by hand must clear its holders, unless one had no right to keep it. */
static void blame_freer(struct finder *finder, const trail_t *pointer, value_id store,
                        value_id free, uint64_t key)
{
    const struct slice *slice = finder->slice;
    struct patch repair = keep_block(finder, free);
    value_id loan = find_loan(slice, pointer, free);
    uint64_t decided = finder->cause->producer = decision_position(slice, free);
    if (loan) {
        place_t borrower;
        uint64_t borrowed = blame_meeting(slice, loan, store, &borrower);
        chain_add_candidate(finder, ACTION_KEEP, hash_number(borrowed, decided), borrower, &repair);
    }
    chain_add_candidate(finder, ACTION_KEEP, key, value_place(slice, find_decision(slice, free)),
                        &repair);
}

static void examine_dangling(struct finder *finder, const trail_t *pointer, value_id store,
                             value_id free)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    cause->taken = value_place(slice, store);
    cause->depth = MIN(blame_depth(slice, trail_intake(slice, pointer)), blame_boundary(slice));
    if (slice->lives.is_counted && count_examine(finder, store))
        return;
    value_id copy = slice->lives.is_counted ? 0 : find_second_owner(slice, pointer, store, free);
    struct path_frame keeper = lifetime_keeper(slice, copy ?: store);
    uint64_t key =
        hash_number(decision_position(slice, free), slice->lives.holder ?: lifetime_line(&keeper));
    if (copy)
        finder_note(finder, VIOLATION_STALE, lifetime_line(&keeper), path_spot(keeper), copy);
    else if (slice->lives.is_swept || is_move(slice, free)) /* it must know of each holder */
        finder_note(finder, VIOLATION_STALE, key, path_spot(keeper), free);
    else
        blame_freer(finder, pointer, store, free, key);
}

void lifetime_examine(struct finder *finder, const trail_t *pointer, value_id free)
{
    const struct slice *slice = finder->slice;
    finder->cause->flaw = FLAW_FREED;
    finder->cause->block_start = finder->slice->block.start;
    finder->cause->block_size = finder->slice->block.end - finder->slice->block.start;
    finder->cause->offset = (int64_t)(finder->slice->fault.address - finder->slice->block.start);
    chain_add(finder, pointer->items[0], SIDE_POINTER, NO_LINK);
    if (!free) {
        chain_blame_intake(finder, pointer, TRAIL_POINTER, 0);
        return;
    }
    uint8_t freed = chain_add_link(finder, free, LINK_FREED, SIDE_FREE, NO_LINK);
    if (freed != NO_LINK)
        finder->cause->links[freed].told =
            path_spot(path_meeting(slice, free, find_decision(slice, free)));
    chain_add(finder, value_at(slice, free)->a, SIDE_FREE, freed);
    finder->cause->freeing_call = blame_anchor(slice, free);
    const value_id *before = pointer->items;
    while (before < vec_last(pointer) && *before > free)
        before++;
    bool is_in_memory = value_is(slice, *before, KIND(STORE)) &&
                        !value_is(slice, value_at(slice, *before)->b, KIND(LOCAL));
    /* A variable of the holder's own is memory too, if the pointer was freed through its address.
     */
    value_id decision = find_decision(slice, free);
    is_in_memory |= !is_move(slice, free) && !find_loan(slice, pointer, free) &&
                    value_is(slice, decision, KIND(LOAD)) &&
                    value_is(slice, value_at(slice, decision)->b, KIND(LOCAL)) &&
                    slice_is_nested(slice, decision);
    if (*before > free)
        chain_blame_intake(finder, pointer, TRAIL_POINTER, 0);
    else if (is_in_memory)
        examine_dangling(finder, pointer, *before, free);
    else
        examine_kept(finder, pointer, *before, free);
}
