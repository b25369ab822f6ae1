/* Which field of the input a number is, as far as source positions tell. */
#pragma once

#include "violation/blame.h"

struct origin {
    value_id value;
    place_t place;
    uint64_t key;
    bool is_stored; /* it was kept in a field or a global variable */
    bool is_local;  /* the function at fault fetched it for itself */
};

/* The origin is where the number was read, as seen from the function that first kept it: in a
 * variable, or else for the `operation` itself. An element of a table is its user's to check. */
struct origin origin_find(const struct slice *slice, const trail_t *trail, value_id operation);
