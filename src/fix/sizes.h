/* What the source says of the size of the object behind a pointer. */
#pragma once

#include "fix/nodes.h"

enum size_unit { UNIT_UNKNOWN, UNIT_BYTES, UNIT_ELEMENTS, UNIT_END /* it is a pointer */ };

struct size {
    char *text; /* an expression */
    enum size_unit unit;
};

typedef VEC(struct size) sizes_known_t;

/* Appends the likeliest first. Each can be named before the pointer's statement. `allocation` is
 * where the block was allocated, and may not have been found. */
void sizes_list(const struct function *function, const struct node *pointer,
                const struct position *allocation, sizes_known_t *ret);
void sizes_free(sizes_known_t *sizes);
/* Whether it is a call that allocates, or a `new`. */
bool sizes_is_allocation(const struct node *node);
