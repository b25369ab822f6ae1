/* A pointer outlived its block. Either a running function kept it across the call that freed or
 * moved the block, or it lay in memory and nobody cleared it. */
#include "base/hash.h"
#include "violation/finder.h"

enum { FEW_FREES = 16 };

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
    return blame_position(slice, value_place(slice, find_decision(slice, free)), 1);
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

static void examine_dangling(struct finder *finder, const trail_t *pointer, value_id store,
                             value_id free)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    struct patch repair = keep_block(finder, free);
    value_id decision = find_decision(slice, free);
    uint64_t kept =
        blame_position(slice, value_place(slice, store), 2) ^ chain_point(slice, store).caller;
    uint64_t decided = decision_position(slice, free);
    value_id loan = find_loan(slice, pointer, free);
    place_t borrower = 0;
    uint64_t borrowed = loan ? blame_meeting(slice, loan, store, &borrower) : 0;
    if (loan)
        chain_add_candidate(finder, ACTION_KEEP,
                            is_move(slice, free) ? borrowed : hash_number(borrowed, decided),
                            borrower, &repair);
    cause->taken = value_place(slice, store);
    cause->depth = MIN(blame_depth(slice, trail_intake(slice, pointer)), blame_boundary(slice));
    if (is_move(slice, free)) {
        cause->producer = kept;
        chain_add_candidate(finder, ACTION_KEEP, kept, value_place(slice, store), &repair);
        return;
    }
    cause->producer = decided;
    if (site_of(slice, free)->count <= FEW_FREES || site_of(slice, store)->count <= FEW_FREES)
        chain_add_candidate(finder, ACTION_KEEP, hash_number(decided, kept),
                            value_place(slice, decision), &repair);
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
    chain_add(finder, value_at(slice, free)->a, SIDE_FREE,
              chain_add_link(finder, free, LINK_FREED, SIDE_FREE, NO_LINK));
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
