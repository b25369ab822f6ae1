/* The ways in which a function can give up at a statement, learnt from those that it has. */
#pragma once

#include "fix/nodes.h"

/* Each is the lines of some statements. */
typedef VEC(strings_t) exits_t;

/* Appends the likeliest first, and at least one. With `is_after`, the statement has run. */
void exits_list(const struct function *function, const struct node *statement, bool is_after,
                exits_t *ret);
void exits_free(exits_t *exits);
/* Whether the run does not go on after the statement. */
bool exits_leaves(const struct node *statement);
