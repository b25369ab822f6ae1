/* MSan met a value that was never written. Where it was used says little: the bug lies with the
 * memory's allocation, and with the code that wrote around the gap.
 *
 * MSan's own instructions carry the poison from shadow memory to the check, so the history of the
 * tested value leads back to the unwritten bytes, whether or not the build tracks origins. */
#include "base/hash.h"
#include "violation/finder.h"

#define SHADOW_MASK 0x500000000000UL /* an address XOR this is its shadow's, on x86-64 Linux */

enum { MAX_VISITS = 1 << 12, MAX_GAP = 1 << 16, NEARBY = 32 /* values */ };

/* Bytes that were never written. */
struct gap {
    uint64_t address;
    value_id load;   /* of their shadow, or 0 */
    value_id block;  /* that they were allocated in, or 0 */
    value_id poison; /* or the store or constant that marked a variable as unwritten */
};

static bool is_shadow(uint64_t address)
{
    uint64_t region = address >> 44;
    return region == 0 ? address >> 40 : region == 2 || (region == 5 && !(address >> 40 & 0xf));
}

/* A move holds the low half of its address, and a nearby pointer has the rest. */
static uint64_t address_near(uint64_t pointer, const struct value *move)
{
    return pointer + (int32_t)(move->extra - (uint32_t)pointer);
}

static uint64_t address_of(const struct history *history, value_id move)
{
    const struct value *value = value_at(history, move);
    uint64_t pointer = value_at(history, value->b)->bits;
    /* That of a call like memset() holds none. */
    return site_of(history, move)->callee && !value->extra ? pointer : address_near(pointer, value);
}

static bool moves_shadow(const struct history *history, value_id id)
{
    return value_is(history, id, KIND(LOAD) | KIND(STORE)) && is_shadow(address_of(history, id));
}

static bool is_poison(const struct history *history, value_id id)
{
    const struct value *value = value_at(history, id);
    return value->kind == VALUE_CONSTANT && value->size &&
           as_signed(value->bits, value->size) == -1;
}

/* What the program's memory held at the address when its shadow was read: the bytes may have been
 * overwritten since. */
static value_id data_at(struct history *history, uint64_t address, value_id shadow_load)
{
    for (size_t id = MAX(shadow_load, NEARBY + 1) - NEARBY;
         shadow_load && id < MIN(shadow_load + NEARBY, history->values.count); id++)
        if (value_is(history, id, KIND(LOAD)) && address_of(history, id) == address)
            return id;
    return shadow_get(&history->memory, address);
}

/* The runtime copies poison unseen, in memcpy() and the like, so from here the data is followed. */
static void trace_data(struct history *history, value_id id, struct gap *gap)
{
    for (; value_is(history, id, KIND(LOAD) | KIND(STORE) | KIND(CAST) | KIND(RETURN));
         id = value_at(history, id)->a)
        if (value_is(history, id, KIND(LOAD)))
            gap->address = address_of(history, id);
    if (value_is(history, id, KIND(BLANK)))
        gap->block = value_at(history, id)->a;
}

static struct gap gap_at(struct history *history, uint64_t address, value_id move)
{
    struct gap gap = {address, move};
    trace_data(history, data_at(history, address, move), &gap);
    value_id mark = move && gap.address == address
                        ? value_at(history, move)->a
                        : shadow_get(&history->memory, gap.address ^ SHADOW_MASK);
    if (!gap.block && value_is(history, mark, KIND(STORE)))
        gap.poison = mark;
    return gap;
}

/* The runtime poisons a new block unseen. So unless a register showed the shadow's bits, those that
 * the history has for it may be stale. */
static bool loads_poison(struct history *history, value_id load)
{
    bool was_seen = site_of(history, load)->effect.operation == OPERATION_COPY &&
                    operand_is_general(site_of(history, load)->effect.target);
    return value_at(history, load)->bits ||
           (!was_seen && gap_at(history, address_of(history, load) ^ SHADOW_MASK, load).block);
}

/* The earliest load from shadow memory that poison came by, or else a constant of poison, or 0. The
 * check may also be made from the program's data, which never leads to shadow memory. */
static value_id trace_poison(struct history *history, value_id a, value_id b)
{
    AUTO(map_free) struct map seen = {0};
    AUTO_VEC trail_t pending = {0};
    value_id found = 0, constant = 0;
    vec_push(&pending, b);
    vec_push(&pending, a);
    while (pending.count && seen.count < MAX_VISITS) {
        value_id id = pending.items[--pending.count];
        const struct value *value = value_at(history, id);
        if (!id || !map_add(&seen, id))
            continue;
        if (value->kind == VALUE_LOAD && moves_shadow(history, id)) {
            /* What a failed check tests alone is poison, though no register may have shown it. */
            if ((id != a || b) && !loads_poison(history, id))
                continue;
            found = id;
            pending.count = 0;
        }
        constant = !constant && is_poison(history, id) ? id : constant;
        if (value->kind >= VALUE_SUM)
            vec_push(&pending, value->b);
        if (value->kind >= VALUE_RETURN)
            vec_push(&pending, value->a);
    }
    return found ?: constant;
}

static struct gap find_gap(struct finder *finder)
{
    struct history *history = finder->history;
    uint64_t address = finder->run->crash.address; /* known if a library's function met it */
    const struct thread *thread = history->thread;
    value_id move = 0;
    if (address) {
        struct gap gap = gap_at(history, address, 0);
        value_id mark = shadow_get(&history->memory, address ^ SHADOW_MASK);
        if (gap.block || !value_has(history, mark, IS_VARIABLE))
            return gap;
        move = trace_poison(history, mark, 0);
    } else if (history->sites.items[thread->last_site].flags & CALLS_REPORT) {
        move = trace_poison(history, thread->compared[0], thread->compared[1]);
    }
    if (!moves_shadow(history, move))
        return (struct gap){.poison = move};
    return gap_at(history, address_of(history, move) ^ SHADOW_MASK, move);
}

/* The write that a byte has come from, before any memcpy() moved it together with the gap. */
static value_id write_at(struct history *history, uint64_t address, bool is_copy)
{
    value_id id = shadow_get(&history->memory, address);
    while (is_copy && value_is(history, id, KIND(STORE)) && site_of(history, id)->callee &&
           value_is(history, value_at(history, id)->a, KIND(STORE) | KIND(BLANK)))
        id = value_at(history, id)->a;
    value_id content = value_is(history, id, KIND(STORE)) ? value_at(history, id)->a : 0;
    return value_is(history, id, KIND(STORE) | KIND(INPUT)) &&
                   !value_is(history, content, KIND(BLANK))
               ? id
               : 0;
}

/* The nearest write from `address` in one direction, within `room` bytes. */
static value_id find_neighbour(struct history *history, uint64_t address, int direction,
                               uint64_t room, bool is_copy)
{
    value_id write = 0;
    for (uint64_t distance = 1; distance <= MIN(room, MAX_GAP) && !write; distance++)
        write = write_at(history, address + direction * distance, is_copy);
    return write;
}

static uint64_t function_of(const struct history *history, value_id id)
{
    const struct source_frame *frame =
        program_own_frame(runner_target(history->runner)->program, value_place(history, id));
    return id && frame ? hash_text(0, frame->function) : 0;
}

static bool is_bulk(const struct history *history, value_id write)
{
    return value_is(history, write, KIND(INPUT)) ||
           (write &&
            (site_of(history, write)->callee || trail_fills_table(history_whole(history), write)));
}

/* Whether the write's pointer came straight from the allocation, as a constructor's does. */
static bool is_constructing(const struct history *history, value_id write)
{
    AUTO_VEC trail_t pointer = {0};
    trail_follow(history_whole(history), value_at(history, write)->b, TRAIL_POINTER, &pointer);
    return trail_find(history_whole(history), &pointer, KIND(BLOCK)) &&
           !trail_find(history_whole(history), &pointer, KIND(LOAD));
}

/* The last write of a field by the block's constructor, or 0. */
static value_id find_constructor(struct history *history, uint64_t start, uint64_t size)
{
    enum { MAX_OBJECT = 512 };
    value_id last = 0;
    for (uint64_t at = 0; at < MIN(size, MAX_OBJECT); at++) {
        value_id write = write_at(history, start + at, false);
        last = write > last && is_constructing(history, write) ? write : last;
    }
    return last;
}

/* A buffer's gap belongs to whoever filled it up to there, and an object's to its constructor: the
 * fields beside the gap may have been set again by anyone. */
static value_id find_block_writer(struct history *history, const struct gap *gap)
{
    const struct value *block = value_at(history, gap->block);
    uint64_t offset = gap->address - block->bits, size = block->extra;
    bool is_copy = offset >= size;
    value_id before = find_neighbour(history, gap->address, -1, is_copy ? size : offset, is_copy),
             after =
                 is_copy ? 0 : find_neighbour(history, gap->address, 1, size - offset - 1, false);
    if (is_bulk(history, before))
        return before;
    if (is_bulk(history, after) && (!before || trail_fills_table(history_whole(history), after)))
        return after;
    bool is_enclosed = before && function_of(history, before) == function_of(history, after);
    return (is_enclosed ? 0 : find_constructor(history, block->bits, size)) ?: before ?: after;
}

static bool was_lent(const struct history *history, value_id id)
{
    return value_is(history, id, KIND(UNSET)) && site_of(history, id)->kind != INSTRUCTION_PLAIN;
}

/* The call that a variable had been handed to when it was loaded. A later call may seem to be given
 * it too, if its address is left in a register. Since Clang 16, an argument is checked before it is
 * loaded, so that there may be no load. */
static value_id find_borrower(struct history *history, const struct gap *gap)
{
    value_id shadow_load = gap->load;
    for (int step = 1; shadow_load && step < 2 * NEARBY; step++) {
        size_t id = (size_t)shadow_load + (step % 2 ? -(step + 1) / 2 : step / 2);
        value_id unset =
            id < history->values.count && value_is(history, id, KIND(CAST) | KIND(LOAD))
                ? value_at(history, id)->a
                : 0;
        if (was_lent(history, unset))
            return unset;
    }
    value_id held = shadow_get(&history->memory, gap->address);
    return held < shadow_load && was_lent(history, held) ? held : 0;
}

/* A variable is the job of whoever wrote the start of it, or of the call that it was handed to. */
static value_id find_variable_writer(struct history *history, const struct gap *gap)
{
    if (!moves_shadow(history, gap->poison))
        return 0;
    uint64_t start = value_at(history, value_at(history, gap->poison)->b)->bits ^ SHADOW_MASK;
    value_id write = find_neighbour(history, gap->address, -1,
                                    start < gap->address ? gap->address - start : 0, false);
    if (write > gap->poison)
        return write;
    value_id lent = find_borrower(history, gap);
    if (!lent || lent < gap->poison || site_of(history, lent)->callee)
        return 0;
    vec_each (frame, &history->thread->frames)
        if (frame->call == value_at(history, lent)->site)
            return 0; /* that call is the one that uses it */
    return lent;
}

/* An allocator's wrapper is passed by: it neither writes the block nor chooses its size. */
static uint64_t allocation_position(const struct history *history, value_id block, value_id writer,
                                    place_t *ret)
{
    value_id size = value_at(history, block)->a;
    if (writer && blame_encloses(history_whole(history), writer, block))
        return blame_meeting_position(history_whole(history), block, writer, ret);
    while (value_is(history, size, KIND(CAST) | KIND(SUM) | KIND(COMPUTED)) &&
           value_at(history, size)->a)
        size = value_at(history, size)->a;
    return blame_meeting_position(history_whole(history), block, size && !writer ? size : block,
                                  ret);
}

/* The stores that mark variables may have no source position, or all the same. The instruction that
 * works out the address is one for each variable. */
static uint64_t variable_position(const struct history *history, value_id poison)
{
    place_t place = value_place(history, poison);
    const source_frames_t *frames = program_source(runner_target(history->runner)->program, place);
    if (frames->count > 1 && frames->items[0].line)
        return blame_position(history_whole(history), place, 1);
    return value_place(history, value_at(history, poison)->b ?: poison);
}

static void add_link(struct finder *finder, value_id id, enum link_kind kind, place_t place)
{
    struct link *link =
        &finder->cause->links[chain_add_link(finder, id, kind, SIDE_POINTER, NO_LINK)];
    link->point.place = place;
    link->told = (struct spot){place};
    link->point.reg = NO_REGISTER;
    link->size = 0;
}

void uninitialized_examine(struct finder *finder)
{
    struct history *history = finder->history;
    struct cause *cause = finder->cause;
    struct gap gap = find_gap(finder);
    cause->flaw = FLAW_UNINITIALIZED;
    if (!gap.block && !gap.poison)
        return;
    value_id writer =
        gap.block ? find_block_writer(history, &gap) : find_variable_writer(history, &gap);
    place_t place = value_place(history, gap.poison);
    uint64_t origin = gap.block ? allocation_position(history, gap.block, writer, &place)
                                : variable_position(history, gap.poison);
    bool is_call = value_is(history, writer, KIND(UNSET));
    cause->violation.key = hash_number(
        origin, is_call ? blame_position(history_whole(history), value_place(history, writer), 1)
                        : function_of(history, writer));
    if (writer)
        add_link(finder, writer, is_call ? LINK_RETURNED : LINK_STORED,
                 value_place(history, writer));
    add_link(finder, gap.block ?: gap.poison, gap.block ? LINK_ALLOCATED : LINK_UNSET, place);
    cause->violation.kind = VIOLATION_UNSET;
    cause->violation.place = writer ? value_place(history, writer) : place;
    const struct value *block = value_at(history, gap.block);
    if (gap.block && gap.address - block->bits < block->extra) {
        cause->offset = (int64_t)(gap.address - block->bits);
        cause->block_size = block->extra;
    }
}
