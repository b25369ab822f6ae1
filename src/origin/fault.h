/* The operands of the instruction that crashed, as trails. */
#pragma once

#include "origin/trail.h"

struct fault {
    trail_t value;     /* the pointer, or the divisor */
    bool has_length;   /* the fault is in a call like memcpy() */
    struct hop length; /* its length, as if it were an offset added at the call */
};

/* The caller frees ret->value. The history must not be empty. */
void fault_find(struct history *history, const struct crash *crash, struct fault *ret);
/* The age of the call that freed the block which `address` points into, or 0. */
size_t fault_find_free(struct history *history, uint64_t address);
