/* The main line of a value: the values that made it, from its last use backwards. */
#pragma once

#include "history/slice.h"

typedef u32s_t trail_t;

/* A pointer is followed back to its object, and a number along its larger operand. */
enum trail_type { TRAIL_NUMBER, TRAIL_POINTER };

/* The operand to follow, or 0 at the end. */
value_id trail_next(const struct slice *slice, value_id id, enum trail_type type);
/* Replaces `ret`, which starts with `id` unless that is 0. */
void trail_follow(const struct slice *slice, value_id id, enum trail_type type, trail_t *ret);
/* The first value of one of the `kinds`, a set of KIND() bits; or 0. */
value_id trail_find(const struct slice *slice, const trail_t *trail, unsigned kinds);
/* Where a function took the value in: fetched it, had it returned, or made it. An argument is
 * handed down, not taken in, even if it goes by reference. */
value_id trail_intake(const struct slice *slice, const trail_t *trail);

/* For a sum on a pointer's trail: what was added, which is 0 for a constant; and how much. */
value_id trail_addend(const struct slice *slice, value_id sum);
int64_t trail_amount(const struct slice *slice, value_id sum);

/* Whether a number is one byte, however it was widened. */
bool trail_is_byte(const struct slice *slice, value_id id);
/* Whether a store writes one of the elements of an array, and not a variable or a field. */
bool trail_fills_table(const struct slice *slice, value_id store);
