/* The width and the sign of numbers. An instruction does not say whether it works on signed ones,
 * so each way of losing bits is told apart, and its user decides. */
#pragma once

#include "history/slice.h"

enum bit_loss {
    LOSS_NONE,
    LOSS_OVERFLOW, /* the true result fits neither with a sign nor without */
    LOSS_SIGN,     /* it fits only without */
    LOSS_CARRY,    /* it fits only if a variable operand is taken to be negative */
    LOSS_BORROW,   /* a difference is below zero */
    LOSS_NARROWED, /* its first operand does not fit its width */
};

/* The value, or the nearest that it is a mere copy of, whose bits were seen; or NULL. */
const struct value *number_with_bits(const struct slice *slice, value_id id);
/* What the making of the value lost. */
enum bit_loss number_loss(const struct slice *slice, value_id id);
/* How many bytes of its first operand a value of LOSS_NARROWED has kept. */
unsigned number_kept_size(const struct slice *slice, value_id id);
/* The value before it was moved about or widened. */
value_id number_source(const struct slice *slice, value_id id);
/* If the number is negative at `size` bytes: the latest of its forms that was wider, and positive.
 * Else 0. */
value_id number_wider_form(const struct slice *slice, value_id id, unsigned size);
/* What a test compared `operand` with, at its width and with a sign. */
int64_t number_compared_with(const struct slice *slice, value_id test, value_id operand);
/* Whether the test of an order went by an operand that had lost bits, or had its top one set. */
bool number_may_mislead(const struct slice *slice, value_id test);
