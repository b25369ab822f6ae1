/* Inputs that differ from a reproducer in one number, or in a few bytes. Nothing is run here. */
#pragma once

#include "base/random.h"
#include "base/vec.h"

#include <jansson.h>

enum slot_form {
    SLOT_LITTLE_ENDIAN,
    SLOT_BIG_ENDIAN,
    SLOT_DECIMAL,
    SLOT_RUN, /* the number is the length of these bytes */
};

/* A number in an input. */
struct slot {
    size_t offset, length;
    enum slot_form form;
    uint64_t value;
};

typedef VEC(struct slot) slots_t;

/* Appends the numbers that may feed the bad value, the likeliest first. `bug` is NULL unless the
 * input is its reproducer. */
void slots_list(const json_t *bug, const bytes_t *input, slots_t *ret);
uint64_t slot_most(const struct slot *slot);
/* Replaces `ret` with the input, with another value in the slot. */
void slot_write(const struct slot *slot, const bytes_t *input, uint64_t value, bytes_t *ret);
/* Replaces `ret` with the values to try: those around its own, and around the numbers of the
 * diagnosis and the limits of types. */
void slot_list_values(const struct slot *slot, const json_t *bug, u64s_t *ret);
/* Replaces `ret` with the input after an edit or two, most of them at the slots. */
void neighbour_at_random(const bytes_t *input, const slots_t *slots, struct random *random,
                         bytes_t *ret);
