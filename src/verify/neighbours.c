#include "verify/neighbours.h"

#include "base/map.h"
#include "base/text.h"
#include "explain/documents.h"
#include "reduce/mutate.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MOST_SLOTS = 16,
    WIDEST = 8,       /* bytes */
    MOST_DIGITS = 19, /* of a number that fits them */
    SHORTEST_RUN = 8,
    LONGEST_RUN = 1 << 16,
    NEAR = 4,
};

static size_t byte_at(const struct slot *slot, size_t significance)
{
    return slot->offset +
           (slot->form == SLOT_BIG_ENDIAN ? slot->length - 1 - significance : significance);
}

static void add_slot(slots_t *slots, struct slot slot)
{
    vec_each (other, slots)
        if (other->offset == slot.offset && other->length == slot.length &&
            other->form == slot.form)
            return;
    if (slots->count < MOST_SLOTS)
        vec_push(slots, slot);
}

static struct slot read_binary(const bytes_t *input, size_t offset, size_t length,
                               enum slot_form order)
{
    struct slot slot = {offset, length, length == 1 ? SLOT_LITTLE_ENDIAN : order};
    for (size_t i = 0; i < length; i++)
        slot.value |= (uint64_t)input->items[byte_at(&slot, i)] << 8 * i;
    return slot;
}

/* Each number in the text that these bytes are part of. */
static void add_decimals(const bytes_t *input, size_t start, size_t end, slots_t *ret)
{
    while (start && isdigit(input->items[start]) && isdigit(input->items[start - 1]))
        start--;
    for (; start < end; start++) {
        struct slot slot = {start, 0, SLOT_DECIMAL};
        for (; start < input->count && isdigit(input->items[start]); start++, slot.length++)
            slot.value = slot.value * 10 + (input->items[start] - '0');
        if (slot.length && slot.length <= MOST_DIGITS)
            add_slot(ret, slot);
    }
}

/* `value` tells the order of the bytes, where it is known. */
static void add_range(const bytes_t *input, size_t offset, size_t length, const json_t *value,
                      slots_t *ret)
{
    if (!length || offset >= input->count || length > input->count - offset)
        return;
    add_decimals(input, offset, offset + length, ret);
    if (length > WIDEST)
        return;
    struct slot little = read_binary(input, offset, length, SLOT_LITTLE_ENDIAN),
                big = read_binary(input, offset, length, SLOT_BIG_ENDIAN);
    uint64_t known = (uint64_t)json_integer_value(value) & slot_most(&little);
    if (little.value == known || big.value != known)
        add_slot(ret, little);
    if (big.value == known || little.value != known)
        add_slot(ret, big);
}

/* A reduction leaves a token that is too long as one byte, over and over. */
static void add_longest_run(const bytes_t *input, slots_t *ret)
{
    struct slot best = {.form = SLOT_RUN};
    for (size_t start = 0, end = 0; start < input->count; start = end) {
        while (end < input->count && (input->items[end] == input->items[start] ||
                                      (isalnum(input->items[end]) && isalnum(input->items[start]))))
            end++;
        if (end - start > best.length)
            best = (struct slot){start, end - start, SLOT_RUN, end - start};
    }
    if (best.length >= SHORTEST_RUN)
        add_slot(ret, best);
}

void slots_list(const json_t *bug, const bytes_t *input, slots_t *ret)
{
    const json_t *reproducer = json_object_get(bug, "reproducer"), *item;
    size_t index;
    json_array_foreach (json_object_get(reproducer, "fields"), index, item)
        add_range(input, document_integer(item, "offset"), document_integer(item, "length"),
                  json_object_get(item, "value"), ret);
    add_longest_run(input, ret);
    json_array_foreach (json_object_get(reproducer, "deciding"), index, item)
        add_range(input, json_integer_value(json_array_get(item, 0)),
                  json_integer_value(json_array_get(item, 1)), NULL, ret);
    if (input->count && mutate_is_text(input))
        add_decimals(input, 0, input->count, ret);
}

uint64_t slot_most(const struct slot *slot)
{
    if (slot->form == SLOT_RUN)
        return MIN(MAX(4 * slot->length, UINT8_MAX), MAX(slot->length + NEAR, LONGEST_RUN));
    return slot->form == SLOT_DECIMAL ? UINT64_MAX : UINT64_MAX >> 8 * (WIDEST - slot->length);
}

void slot_write(const struct slot *slot, const bytes_t *input, uint64_t value, bytes_t *ret)
{
    size_t end = slot->offset + slot->length;
    vec_assign(ret, input->items, slot->offset);
    if (slot->form == SLOT_DECIMAL) {
        text_append(ret, "%" PRId64, (int64_t)value);
    } else if (slot->form == SLOT_RUN) {
        for (size_t i = 0; i < MIN(value, slot_most(slot)); i++)
            vec_push(ret, input->items[slot->offset + i % slot->length]);
    } else {
        vec_append(ret, input->items + slot->offset, slot->length);
        for (size_t i = 0; i < slot->length; i++)
            ret->items[byte_at(slot, i)] = value >> 8 * i;
    }
    vec_append(ret, input->items + end, input->count - end);
}

static void add_around(struct map *values, uint64_t middle, uint64_t distance)
{
    for (uint64_t i = 0; i <= distance; i++) {
        map_add(values, middle + i);
        map_add(values, middle - i);
    }
}

/* A size in bytes bounds an index of wider elements too. */
static void add_numbers_in(struct map *values, const char *text)
{
    for (char *end; *(text += strcspn(text, "0123456789")); text = end) {
        bool is_line = text[-1] == ':';
        uint64_t number = strtoull(text, &end, 10);
        for (uint64_t width = 1; !is_line && width <= WIDEST && number % width == 0; width *= 2)
            add_around(values, number / width, 1);
    }
}

void slot_list_values(const struct slot *slot, const json_t *bug, u64s_t *ret)
{
    AUTO(map_free) struct map values = {0};
    AUTO_FREE char *said =
        xformat(" %s %s", document_string(json_object_get(bug, "guard"), "condition"),
                document_string(json_object_get(bug, "diagnosis"), "text"));
    uint64_t most = slot_most(slot);
    add_around(&values, slot->value, NEAR);
    add_numbers_in(&values, said);
    add_around(&values, 0, 2);
    add_around(&values, most, 1);
    add_around(&values, 2 * slot->value, 0);
    for (unsigned bits = 2; bits < 8 * WIDEST; bits = bits < 16 ? bits + 1 : (bits | 15) + 16)
        add_around(&values, (uint64_t)1 << bits, 1);
    add_around(&values, (uint64_t)1 << 31, 1);
    ret->count = 0;
    map_each (value, &values)
        if (value->key <= most && value->key != slot->value)
            vec_push(ret, value->key);
}

static void edit_at_random(bytes_t *bytes, const slots_t *slots, struct random *random)
{
    size_t at = random_below(random, bytes->count);
    if (slots->count && random_below(random, 2)) {
        const struct slot *slot = &slots->items[random_below(random, slots->count)];
        at = slot->offset + random_below(random, slot->length);
        at = MIN(at, bytes->count - 1);
    }
    uint8_t step = 1 + random_below(random, NEAR);
    switch (random_below(random, 8)) {
    case 0:
        mutate_delete(bytes, at, MIN(step, bytes->count - at));
        break;
    case 1:
        vec_push(bytes, 0);
        memmove(bytes->items + at + 1, bytes->items + at, bytes->count - at - 1);
        break;
    case 2:
    case 3:
        bytes->items[at] += step;
        break;
    case 4:
    case 5:
        bytes->items[at] -= step;
        break;
    default:
        bytes->items[at] = random_next(random);
    }
}

void neighbour_at_random(const bytes_t *input, const slots_t *slots, struct random *random,
                         bytes_t *ret)
{
    vec_assign(ret, input->items, input->count);
    for (uint64_t edits = 1 + random_below(random, 2); edits && ret->count; edits--)
        edit_at_random(ret, slots, random);
}
