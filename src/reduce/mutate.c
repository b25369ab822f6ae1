#include "reduce/mutate.h"

#include <ctype.h>

void mutate_delete(bytes_t *bytes, size_t at, size_t size)
{
    memmove(bytes->items + at, bytes->items + at + size, bytes->count - at - size);
    bytes->count -= size;
}

bool mutate_delete_with_offsets(bytes_t *bytes, size_t at, size_t size)
{
    bool found = false;
    for (size_t field = 0; field + sizeof(uint32_t) <= bytes->count; field += sizeof(uint32_t)) {
        uint32_t little, big;
        memcpy(&little, bytes->items + field, sizeof little);
        big = __builtin_bswap32(little);
        uint32_t offset = MIN(little, big);
        if (offset < at + size || offset > bytes->count)
            continue;
        offset = little < big ? offset - size : __builtin_bswap32(offset - size);
        memcpy(bytes->items + field, &offset, sizeof offset);
        found = true;
    }
    mutate_delete(bytes, at, size);
    return found;
}

uint8_t mutate_blank(const bytes_t *bytes)
{
    size_t printable = 0;
    vec_each (byte, bytes)
        printable += isprint(*byte) || isspace(*byte);
    return printable * 4 > bytes->count * 3 ? '0' : 0;
}

/* Short spans are as likely as long ones, by order of magnitude. */
static size_t random_span(size_t room, struct random *random)
{
    size_t magnitudes = 64 - __builtin_clzl(room), most = 1UL << random_below(random, magnitudes);
    return 1 + random_below(random, MIN(most, room));
}

/* A blank byte has been simplified already. */
static size_t random_position(const bytes_t *bytes, uint8_t blank, struct random *random)
{
    enum { TRIES = 16 };
    size_t at = random_below(random, bytes->count);
    for (int i = 0; i < TRIES && bytes->items[at] == blank; i++)
        at = random_below(random, bytes->count);
    return at;
}

static void edit_once(bytes_t *bytes, uint8_t blank, struct random *random)
{
    size_t at = random_position(bytes, blank, random),
           size = random_span(bytes->count - at, random);
    uint8_t *byte = &bytes->items[at];
    switch (random_below(random, 13)) {
    case 0:
    case 1:
    case 2:
        return mutate_delete(bytes, at, size);
    case 3:
    case 4:
    case 5:
        return (void)memset(byte, blank, size);
    case 6:
        return (void)(*byte = blank + 1);
    case 7:
        return (void)(*byte = random_below(random, 2) ? *byte - 1 : *byte / 2);
    case 9: /* a value that the program rejects can make it skip a lot */
        return (void)(*byte = UINT8_MAX);
    case 10:
        return (void)(*byte = random_next(random));
    case 11:
        return (void)(bytes->items[random_below(random, MIN(at + 8, bytes->count))] = UINT8_MAX);
    case 8:
        return (void)(*byte ^= 1 << random_below(random, 8));
    default:
        return (void)(*byte = bytes->items[random_below(random, bytes->count)]);
    }
}

void mutate_randomly(bytes_t *bytes, struct random *random)
{
    static const uint8_t counts[] = {1, 1, 1, 1, 2, 2, 3};
    uint8_t blank = mutate_blank(bytes);
    for (int left = counts[random_below(random, COUNT_OF(counts))]; left && bytes->count; left--)
        edit_once(bytes, blank, random);
}

static size_t count_marks(const bytes_t *bytes, uint8_t blank)
{
    size_t count = 0;
    vec_each (byte, bytes)
        count += *byte != blank;
    return count;
}

bool mutate_is_simpler(const bytes_t *mutant, const bytes_t *parent)
{
    uint8_t blank = mutate_blank(parent);
    return mutant->count < parent->count || count_marks(mutant, blank) < count_marks(parent, blank);
}
