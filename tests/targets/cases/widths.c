/* Five numbers lose bits or their sign, and two functions trip over each. A hash that wraps as it
 * should is on the way of two more bugs. */
#include "records.h"

#include <stdlib.h>
#include <string.h>

static uint32_t *items, item_count;
static char *name, *pool, copy[64];
static uint32_t name_length, start, span;
static size_t body;
static int slot;
static uint32_t hash;

APART static void make_items(uint32_t count)
{
    uint16_t bytes = count * 4;
    items = malloc(bytes);
    item_count = count;
}

APART static void make_name(uint32_t length)
{
    name = malloc(length + 1);
    name_length = length;
}

APART static void set_body(unsigned size)
{
    if (size < 40)
        body = size - (size_t)8;
}

APART static void set_slot(int wanted)
{
    if (wanted < 64)
        slot = wanted;
}

APART static void set_part(uint32_t offset, uint32_t length)
{
    if (offset + length > 64)
        return;
    start = offset;
    span = length;
}

APART static void mix(const uint8_t *data, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        hash = hash * 1000003 + data[i];
}

#define USER(function, statement) \
    APART static void function(void) \
    { \
        statement; \
    }

USER(number_items, for (uint32_t i = 0; i < item_count; i++) items[i] = i * i)
USER(last_item, sink += items[item_count - 1])
USER(blank_name, memset(name, ' ', name_length))
USER(sum_name, for (uint32_t i = 0; i < name_length; i++) sink += name[i])
USER(blank_body, memset(pool, 0, body))
USER(sum_body, for (size_t i = 0; i < body; i++) sink += pool[i])
USER(get_slot, sink += pool[slot])
USER(put_slot, pool[slot] = 1)
USER(get_part, memcpy(copy, pool + start, span); sink += copy[0])
USER(first_of_part, sink += pool[start])
USER(count_word, char *volatile counts = calloc(hash % 4 + 1, 1); sink += counts[8])
USER(mark_word, char *volatile marks = calloc(hash % 4 + 2, 1); sink += marks[9])

void take_record(int letter, const uint8_t *data, unsigned size)
{
    static void (*const users[])(void) = {number_items, last_item,     blank_name, sum_name,
                                          blank_body,   sum_body,      get_slot,   put_slot,
                                          get_part,     first_of_part, count_word, mark_word};
    pool = pool ?: calloc(64, 1);
    if (letter == 'I')
        make_items(read_u32(data));
    else if (letter == 'N')
        make_name(read_u32(data));
    else if (letter == 'B')
        set_body(data[0]);
    else if (letter == 'S')
        set_slot((int8_t)data[0]);
    else if (letter == 'P')
        set_part(read_u32(data), read_u32(data + 4));
    else if (letter == 'H')
        mix(data, size);
    else
        users[data[0] % 12]();
}
