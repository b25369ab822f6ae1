/* Relates moments of a history to the source frames of the crash's stack. A depth counts own source
 * frames from the top, inlined ones too: depth 1 is the crash site. */
#pragma once

#include "origin/history.h"

struct blame {
    struct history history;
    struct program *program;
};

/* The depth of the innermost frame that was under way both at `age` and at the crash. */
unsigned blame_depth(struct blame *blame, size_t age);
/* Moves `depth` outwards past routines too plain to hold a check, such as a byte reader. */
unsigned blame_skip_helpers(struct blame *blame, unsigned depth);
/* The age of the last branch, before the moment at `age`, that the function at `depth` or one of
 * its callers took; or 0. */
size_t blame_last_decision(struct blame *blame, unsigned depth, size_t age);
/* Identifies the source position of a moment, the same for each inlined copy of its function. */
uint64_t blame_position(struct blame *blame, size_t age);
/* The same, but one level of inlining is told apart. */
uint64_t blame_position_in_caller(struct blame *blame, size_t age);
