/* What goes wrong with the types and the lives of objects. For this folder only. */
#pragma once

#include "history/path.h"
#include "violation/finder.h"

void type_examine(struct finder *finder);
/* For a counted object whose pointer `store` kept, or a running function if that is 0. False if it
 * notes no violation. */
bool count_examine(struct finder *finder, value_id store);

/* lifetime.c: identifies the line that a frame stands at. */
uint64_t lifetime_line(const struct path_frame *frame);
/* The function that fetched a pointer and had it stored. Its source is NULL if there is none. */
struct path_frame lifetime_keeper(const struct slice *slice, value_id store);
