/* Relates values to the frames of the crash's stack. A depth counts own source frames from the top,
 * inlined ones too: depth 1 is the crash site. */
#pragma once

#include "history/trail.h"

/* The value's instruction, or if it is nested, the call in that frame which it was made in. */
place_t blame_anchor(const struct slice *slice, value_id id);
/* The depth of the innermost source frame that was under way both then and at the crash. */
unsigned blame_depth(const struct slice *slice, value_id id);
/* The depth of the innermost function that was called through a pointer, or UINT_MAX. Its callers
 * do not know it, so it must check what it is given. */
unsigned blame_boundary(const struct slice *slice);
/* Moves `depth` outwards past routines too plain to hold a check, such as a byte reader. */
unsigned blame_skip_helpers(const struct slice *slice, unsigned depth);

/* The first of some of the slice's tests that the function at `depth` made, or 0. */
value_id blame_last_test(const struct slice *slice, const trail_t *tests, unsigned depth);

/* Identifies the source position of a place, through up to `levels` of inlining. */
uint64_t blame_position(const struct slice *slice, place_t place, unsigned levels);
/* The line, and in *ret the place, that led to `id` in the innermost function that led to both. */
uint64_t blame_meeting(const struct slice *slice, value_id id, value_id other, place_t *ret);
/* As blame_meeting(), but it tells the columns of a line apart. */
uint64_t blame_meeting_position(const struct slice *slice, value_id id, value_id other,
                                place_t *ret);
/* Whether the function that made `outer` led to `inner`, or made it too. */
bool blame_encloses(const struct slice *slice, value_id outer, value_id inner);
/* Identifies where a value was taken in. Inside an inlined routine that has returned, this is the
 * call of it, which is the same in every copy that the compiler made of the caller. */
uint64_t blame_intake_position(const struct slice *slice, value_id id);
/* The line of the value's anchor, in the source frame at its depth. */
uint64_t blame_anchor_position(const struct slice *slice, value_id id);
/* The call that the value was made in, or with more `levels`, one further out; or 0. */
place_t blame_caller(const struct slice *slice, value_id id, unsigned levels);
/* The depth of the check that a test framework reports, past the project's listeners; or else 1. */
unsigned blame_check_depth(const struct slice *slice);
