/* Finds the input in memory that no step wrote, whichever function put it there. A number is a
 * field of the input if it and the bytes that were read near it lie in the input just so, at one
 * offset only, and too many of them for chance. */
#include "history/recorder.h"

enum { NEAR_BYTES = 32, NEAR_VALUES = 512, MAX_MOVES = 8, ODDS = 64, MAX_SEARCHED = 1 << 20 };

/* The bytes that were read around an address, which is at NEAR_BYTES. */
struct window {
    uint8_t bytes[2 * NEAR_BYTES];
    uint64_t seen; /* a bit for each */
};

/* What stands for the unseen writer of the memory that a value was read from, plus 1; or 0 if it is
 * no such read. */
static value_id unseen_writer(const struct history *history, value_id id)
{
    const struct value *value = value_at(history, id);
    const struct site *site = site_of(history, id);
    if (!value_is(history, id, KIND(LOAD) | KIND(CAST)) || !value->extra ||
        !(value->flags & HAS_BITS) || site->effect.size > sizeof value->bits)
        return 0;
    value_id source = value->a;
    for (int i = 0; i < MAX_MOVES && value_is(history, source, KIND(STORE)); i++)
        source = value_at(history, source)->a;
    if (value_is(history, source, KIND(LIBRARY)) && !value_has(history, source, HAS_BITS))
        return 1 + source;
    uint64_t address = value_at(history, value->b)->bits - site->step.bias;
    bool is_table = site->step.module && image_section_at(site->step.module->image, address);
    return !is_table && (!source || (value_is(history, source, KIND(UNKNOWN)) &&
                                     !value_has(history, source, HAS_BITS)));
}

/* False if the read disagrees with an earlier one, since the memory has changed. */
static bool add_read(const struct history *history, value_id id, uint32_t centre,
                     struct window *window)
{
    const struct value *value = value_at(history, id);
    for (unsigned i = 0; i < MIN(site_of(history, id)->effect.size, value->size); i++) {
        uint32_t at = value->extra + i - centre + NEAR_BYTES;
        uint8_t byte = value->bits >> 8 * i;
        if (at >= sizeof window->bytes)
            continue;
        if (window->seen >> at & 1 && window->bytes[at] != byte)
            return false;
        window->bytes[at] = byte;
        window->seen |= 1UL << at;
    }
    return true;
}

static struct window gather(const struct history *history, value_id id, value_id writer)
{
    struct window window = {0};
    uint32_t centre = value_at(history, id)->extra;
    for (int step = -1; step <= 1; step += 2)
        for (value_id at = id, left = NEAR_VALUES; left && at && at < history->values.count;
             at += step, left--)
            if (unseen_writer(history, at) == writer && !add_read(history, at, centre, &window))
                break;
    return window;
}

static bool lies_at(const struct window *window, const bytes_t *input, size_t offset)
{
    for (uint64_t rest = window->seen; rest; rest &= rest - 1) {
        unsigned index = __builtin_ctzl(rest);
        size_t at = offset + index - NEAR_BYTES;
        /* A reader may put a zero after the last byte. */
        if (at < input->count ? input->items[at] != window->bytes[index] : window->bytes[index])
            return false;
    }
    return true;
}

static bool is_beyond_chance(const struct window *window, size_t places)
{
    size_t expected = places * ODDS;
    for (uint64_t rest = window->seen; rest; rest &= rest - 1)
        expected >>= window->bytes[__builtin_ctzl(rest)] ? 8 : 0;
    return expected <= 1;
}

bool inputs_is_unseen(const struct history *history, value_id id)
{
    return unseen_writer(history, id) &&
           !slice_is_pointer(history_whole(history), value_at(history, id)->bits);
}

int64_t inputs_locate(const struct history *history, value_id id)
{
    const bytes_t *input = history->input;
    value_id writer = unseen_writer(history, id);
    if (!writer || input->count > MAX_SEARCHED)
        return -1;
    struct window window = gather(history, id, writer);
    if (!is_beyond_chance(&window, input->count))
        return -1;
    int64_t found = -1;
    for (size_t offset = 0; offset < input->count; offset++) {
        if (input->items[offset] != window.bytes[NEAR_BYTES] || !lies_at(&window, input, offset))
            continue;
        if (found >= 0)
            return -1;
        found = (int64_t)offset;
    }
    return found;
}
