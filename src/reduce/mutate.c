#include "reduce/mutate.h"

#include <ctype.h>

void mutate_delete(bytes_t *bytes, size_t at, size_t size)
{
    memmove(bytes->items + at, bytes->items + at + size, bytes->count - at - size);
    bytes->count -= size;
}

void mutate_delete_ranges(bytes_t *bytes, const struct range *ranges, size_t count)
{
    size_t kept = count ? ranges[0].start : bytes->count;
    for (size_t i = 0; i < count; i++) {
        size_t size = (i + 1 < count ? ranges[i + 1].start : bytes->count) - ranges[i].end;
        memmove(bytes->items + kept, bytes->items + ranges[i].end, size);
        kept += size;
    }
    bytes->count = kept;
}

bool mutate_delete_with_offsets(bytes_t *bytes, size_t at, size_t size, enum offsets offsets)
{
    bool found = false;
    for (size_t field = 0; field + sizeof(uint32_t) <= bytes->count;) {
        uint32_t little, big;
        memcpy(&little, bytes->items + field, sizeof little);
        big = __builtin_bswap32(little);
        bool is_big = offsets == OFFSETS_ALIGNED ? big <= little : offsets == OFFSETS_BIG_ENDIAN;
        uint32_t offset = is_big ? big : little;
        bool is_offset = offset >= at + size && offset <= bytes->count;
        if (is_offset) {
            offset = is_big ? __builtin_bswap32(offset - size) : offset - size;
            memcpy(bytes->items + field, &offset, sizeof offset);
            found = true;
        }
        field += is_offset || offsets == OFFSETS_ALIGNED ? sizeof offset : 1;
    }
    mutate_delete(bytes, at, size);
    return found;
}

bool mutate_is_text(const bytes_t *bytes)
{
    size_t printable = 0;
    vec_each (byte, bytes)
        printable += isprint(*byte) || isspace(*byte);
    return printable * 4 > bytes->count * 3;
}

/* Short spans are as likely as long ones, by order of magnitude. */
static size_t random_span(size_t room, struct random *random)
{
    size_t magnitudes = 64 - __builtin_clzl(room), most = 1UL << random_below(random, magnitudes);
    return 1 + random_below(random, MIN(most, room));
}

/* A zero has been simplified already. */
static size_t random_position(const bytes_t *bytes, struct random *random)
{
    enum { TRIES = 16 };
    size_t at = random_below(random, bytes->count);
    for (int i = 0; i < TRIES && !bytes->items[at]; i++)
        at = random_below(random, bytes->count);
    return at;
}

static uint8_t other_value(const bytes_t *bytes, uint8_t value, struct random *random)
{
    /* The last two are there because a value that the program rejects can make it skip a lot. */
    const uint8_t choices[] = {1,
                               value - 1,
                               value / 2,
                               value ^ 1 << random_below(random, 8),
                               bytes->items[random_below(random, bytes->count)],
                               UINT8_MAX,
                               random_next(random)};
    return choices[random_below(random, COUNT_OF(choices))];
}

static void edit_once(bytes_t *bytes, bool is_text, struct random *random)
{
    size_t at = random_position(bytes, random), size = random_span(bytes->count - at, random);
    uint64_t choice = random_below(random, 10);
    if (choice < 3 || (is_text && choice < 7))
        mutate_delete(bytes, at, size);
    else if (choice < 6)
        memset(bytes->items + at, 0, size);
    else if (is_text)
        bytes->items[at] = bytes->items[random_below(random, bytes->count)];
    else
        bytes->items[at] = other_value(bytes, bytes->items[at], random);
}

void mutate_randomly(bytes_t *bytes, struct random *random)
{
    static const uint8_t counts[] = {1, 1, 1, 1, 2, 2, 3};
    bool is_text = mutate_is_text(bytes);
    for (int left = counts[random_below(random, COUNT_OF(counts))]; left && bytes->count; left--)
        edit_once(bytes, is_text, random);
}

static size_t count_nonzero(const bytes_t *bytes)
{
    size_t count = 0;
    vec_each (byte, bytes)
        count += *byte != 0;
    return count;
}

bool mutate_is_simpler(const bytes_t *mutant, const bytes_t *parent)
{
    return mutant->count < parent->count || count_nonzero(mutant) < count_nonzero(parent);
}
