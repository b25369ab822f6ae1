/* Members that the maker of an object left unset. For this folder only. */
#pragma once

#include "history/trail.h"

/* For the trail of the fault's pointer in the whole history. */
struct unset_member members_find_unset(const struct slice *whole, const trail_t *pointer);
