/* What the maker of an object made it as, and what it left unset. For this folder only. */
#pragma once

#include "history/trail.h"

/* The type that a block of fixed size was first held as, if it has that size; or NULL. */
const struct record_type *members_find_type(const struct slice *whole, value_id block);
/* For the trail of the fault's pointer in the whole history. */
struct unset_member members_find_unset(const struct slice *whole, const trail_t *pointer);
