/* A pointer outlived its block. Either a running function kept it across the call that freed or
 * moved the block, or it lay in memory and nobody cleared it. */
#include "base/hash.h"
#include "cause/finder.h"

enum { FEW_FREES = 16 };

static bool is_move(const struct history *history, value_id free)
{
    return site_of(history, free)->callee &&
           site_of(history, free)->callee->kind == LIBRARY_REALLOCATE;
}

/* The block stays usable. */
static struct patch keep_block(const struct finder *finder, value_id free)
{
    const struct history *history = finder->history;
    struct patch patch;
    memset(&patch, 0, sizeof patch);
    patch.point.place = value_place(history, free);
    patch.point.reg = ARGUMENT_REGISTERS[0];
    patch.point.size = 8;
    patch.point.is_after = is_move(history, free);
    patch.action = is_move(history, free) ? PATCH_REVIVE : PATCH_SET;
    patch.low = (int64_t)finder->run->block.start;
    patch.high =
        (int64_t)(is_move(history, free) ? finder->run->block.end : finder->run->block.start);
    return patch;
}

/* Wrappers and destructors only pass the pointer on; the one who fetched it decided to free it. */
static value_id find_decision(const struct history *history, value_id free)
{
    AUTO_VEC trail_t freed = {0};
    trail_follow(history, value_at(history, free)->a, TRAIL_POINTER, &freed);
    return trail_find(history, &freed, KIND(LOAD) | KIND(RETURN)) ?: trail_intake(history, &freed) ?: free;
}

/* Where the stale pointer was borrowed: read from the same place that it was then freed from. */
static value_id find_loan(const struct history *history, const trail_t *pointer, value_id free)
{
    AUTO_VEC trail_t freed = {0};
    trail_follow(history, value_at(history, free)->a, TRAIL_POINTER, &freed);
    value_id owner = trail_find(history, &freed, KIND(LOAD));
    vec_each (id, pointer)
        if (owner && *id < free && value_is(history, *id, KIND(LOAD)) &&
            value_at(history, *id)->extra == value_at(history, owner)->extra)
            return *id;
    return 0;
}

static uint64_t decision_position(const struct history *history, value_id free)
{
    return blame_position(history, value_place(history, find_decision(history, free)), 1);
}

/* `taken` is the last value on the pointer's trail from before the block was freed. */
static void examine_kept(struct finder *finder, const trail_t *pointer, value_id taken,
                         value_id free)
{
    const struct history *history = finder->history;
    struct cause *cause = finder->cause;
    AUTO_VEC trail_t earlier = {0};
    trail_follow(history, taken, TRAIL_POINTER, &earlier);
    value_id intake = trail_intake(history, &earlier);
    struct patch repair = keep_block(finder, free);
    const struct frame *holder = &history->thread->frames.items[blame_frame(history, free)];
    cause->depth = blame_depth(history, free);
    cause->taken = value_place(history, intake ?: taken);
    /* An interpreter's loop keeps one pointer for ever, and each of its cases must renew that. */
    bool is_long_kept = holder->last_dispatch > intake &&
                        blame_frame(history, intake) == blame_frame(history, free);
    value_id loan = find_loan(history, pointer, free);
    uint64_t call = blame_anchor_position(history, free);
    if (!is_long_kept && (loan || blame_depth(history, intake) <= blame_boundary(history))) {
        uint64_t line = blame_anchor_position(history, intake);
        chain_add_fix(finder, FIX_HOLD, line, blame_anchor(history, intake), &repair);
        chain_add_fix(finder, FIX_HOLD, hash_number(line, decision_position(history, free)),
                      blame_anchor(history, intake), &repair);
    }
    chain_add_fix(finder, FIX_HOLD, ~call, blame_anchor(history, free), &repair);
    cause->producer = is_long_kept ? call : 0;
}

static void examine_dangling(struct finder *finder, const trail_t *pointer, value_id store,
                             value_id free)
{
    const struct history *history = finder->history;
    struct cause *cause = finder->cause;
    struct patch repair = keep_block(finder, free);
    value_id decision = find_decision(history, free);
    uint64_t kept = blame_position(history, value_place(history, store), 2) ^
                    chain_point(history, store).caller;
    uint64_t decided = decision_position(history, free);
    value_id loan = find_loan(history, pointer, free);
    place_t borrower = 0;
    uint64_t borrowed = loan ? blame_meeting(history, loan, store, &borrower) : 0;
    if (loan)
        chain_add_fix(finder, FIX_HOLD,
                      is_move(history, free) ? borrowed : hash_number(borrowed, decided), borrower,
                      &repair);
    cause->taken = value_place(history, store);
    cause->depth =
        MIN(blame_depth(history, trail_intake(history, pointer)), blame_boundary(history));
    if (is_move(history, free)) {
        cause->producer = kept;
        chain_add_fix(finder, FIX_HOLD, kept, value_place(history, store), &repair);
        return;
    }
    cause->producer = decided;
    if (site_of(history, free)->count <= FEW_FREES || site_of(history, store)->count <= FEW_FREES)
        chain_add_fix(finder, FIX_FREE, hash_number(decided, kept), value_place(history, decision),
                      &repair);
}

void lifetime_examine(struct finder *finder, const trail_t *pointer, value_id free)
{
    const struct history *history = finder->history;
    finder->cause->flaw = FLAW_FREED;
    finder->cause->block_start = finder->run->block.start;
    finder->cause->block_size = finder->run->block.end - finder->run->block.start;
    finder->cause->offset = (int64_t)(finder->fault.address - finder->run->block.start);
    chain_add(finder, pointer->items[0], SIDE_POINTER, NO_LINK);
    if (!free) {
        chain_blame_intake(finder, pointer, TRAIL_POINTER, 0);
        return;
    }
    chain_add(finder, value_at(history, free)->a, SIDE_FREE,
              chain_add_link(finder, free, LINK_FREED, SIDE_FREE, NO_LINK));
    finder->cause->freeing_call = blame_anchor(history, free);
    const value_id *before = pointer->items;
    while (before < vec_last(pointer) && *before > free)
        before++;
    bool is_in_memory = value_is(history, *before, KIND(STORE)) &&
                        !value_is(history, value_at(history, *before)->b, KIND(LOCAL));
    /* A variable of the holder's own is memory too, if the pointer was freed through its address.
     */
    value_id decision = find_decision(history, free);
    is_in_memory |= !is_move(history, free) && !find_loan(history, pointer, free) &&
                    value_is(history, decision, KIND(LOAD)) &&
                    value_is(history, value_at(history, decision)->b, KIND(LOCAL)) &&
                    blame_is_nested(history, decision);
    if (*before > free)
        chain_blame_intake(finder, pointer, TRAIL_POINTER, 0);
    else if (is_in_memory)
        examine_dangling(finder, pointer, *before, free);
    else
        examine_kept(finder, pointer, *before, free);
}
