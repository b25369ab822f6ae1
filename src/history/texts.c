/* Finds out whether a fault is a reader of text that ran off its object, and who wrote that text.
 */
#include "history/numbers.h"
#include "history/recorder.h"

enum { MAX_TEXT = 1 << 16, RECENT_TESTS = 8 };

/* Whether the test asked if the byte at the address is zero. */
static bool tests_for_end(const struct history *history, value_id test, uint64_t address)
{
    value_id id = value_at(history, test)->a;
    while (value_is(history, id, KIND(CAST) | KIND(RETURN)))
        id = value_at(history, id)->a;
    return value_is(history, id, KIND(LOAD)) && site_of(history, id)->effect.size == 1 &&
           value_at(history, id)->extra == (uint32_t)address &&
           !number_compared_with(history_whole(history), test, value_at(history, test)->a) &&
           (!value_at(history, test)->b ||
            value_at(history, test)->b == value_at(history, test)->a ||
            !value_has(history, value_at(history, test)->b, IS_VARIABLE));
}

/* A library function that is given no length can only go by the terminator. */
static bool seeks_end(const struct history *history, const struct slice *slice)
{
    const struct site *site = &history->sites.items[history->thread->last_site];
    if (site->kind != INSTRUCTION_PLAIN && !(site->flags & CALLS_REPORT))
        return (!slice->fault.length || (site->callee && site->callee->stops_at_zero)) &&
               (value_at(history, slice->fault.value)->bits < slice->fault.address ||
                slice->fault.address == slice->fault.object.end);
    for (size_t i = 0; i < MIN(slice->tests.count, RECENT_TESTS); i++)
        if (tests_for_end(history, slice->tests.items[i], slice->fault.address - 1))
            return true;
    return false;
}

/* A reader may have changed the text in place on its way, and then stores what it has loaded. */
static value_id find_writer(const struct history *history, uint64_t address)
{
    enum { REACH = 32 };
    value_id writer = shadow_peek(&history->memory, address),
             id = value_is(history, writer, KIND(STORE)) ? writer : 0;
    for (int i = 0; i < REACH && value_at(history, id)->kind >= VALUE_RETURN; i++) {
        const struct value *value = value_at(history, id);
        if (value->kind == VALUE_LOAD && value->extra == (uint32_t)address)
            writer = value->a;
        id = value->a;
    }
    return value_is(history, writer, KIND(FIELD)) ? value_at(history, writer)->a : writer;
}

/* Data with a zero in it is no string, or its reader has stepped over the end. */
static bool has_zero(struct history *history, uint64_t start, uint64_t last)
{
    for (uint64_t at = MAX(start, last - MAX_TEXT); at <= last; at++)
        if (!history_byte(history, at))
            return true;
    return false;
}

/* Nothing tells who was to write a text that has no byte, unless its reader allocated it. */
static value_id find_empty_block(struct history *history, uint64_t address)
{
    value_id block = map_get(&history->blocks, address);
    return value_is(history, block, KIND(BLOCK)) && !slice_is_nested(history_whole(history), block)
               ? block
               : 0;
}

static value_id find_unterminated(struct history *history, const struct slice *slice)
{
    if (slice->crash.access != ACCESS_READ || !seeks_end(history, slice))
        return 0;
    /* ASan gives an empty block one byte. */
    struct range own = slice->fault.object;
    uint64_t end = own.start == own.end && slice->fault.address - 1 == own.end
                       ? own.end
                       : slice->fault.address,
             last = end - 1;
    while (end - last < MAX_TEXT && value_is(history, find_writer(history, last), KIND(BLANK)))
        last--;
    value_id writer = find_writer(history, last);
    struct range object = own.end == end ? own : slice->block;
    if (object.start == last + 1)
        return find_empty_block(history, object.start);
    if (!writer || has_zero(history, object.end == end ? object.start : last, last))
        return 0;
    /* The input as a whole is no string, and each of its readers must know where it ends. */
    const struct value *value = value_at(history, writer);
    if (value->kind == VALUE_INPUT && last + 1 - value->bits >= history->input->count &&
        shadow_peek(&history->memory, value->bits) == writer)
        return 0;
    /* What a library writes as text has its end. */
    bool is_text = value_is(history, value->a, KIND(LIBRARY)) && site_of(history, writer)->callee &&
                   site_of(history, writer) == site_of(history, value->a);
    return value_is(history, writer, KIND(STORE) | KIND(INPUT)) && !is_text ? writer : 0;
}

void texts_find_facts(struct history *history, struct slice *slice)
{
    struct fault seen = slice->fault;
    const struct site *last = &history->sites.items[history->thread->last_site];
    /* A string that is handed on in a list of arguments shows in no register. */
    if (last->is_library_call && !(last->flags & CALLS_RUNTIME) &&
        seen.address != slice->crash.address && slice->block.end == slice->crash.address)
        slice->fault = (struct fault){map_get(&history->blocks, slice->block.start),
                                      .address = slice->crash.address};
    slice->fault.unterminated = find_unterminated(history, slice);
    if (!slice->fault.unterminated)
        slice->fault = seen;
}
