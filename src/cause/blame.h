/* Relates values to the frames of the crash's stack. A depth counts own source frames from the top,
 * inlined ones too: depth 1 is the crash site. */
#pragma once

#include "cause/trail.h"

/* The index of the innermost call that was under way both when the value was made and at the crash.
 */
size_t blame_frame(const struct history *history, value_id id);
/* Whether the value was made in a call that has returned since. */
bool blame_is_nested(const struct history *history, value_id id);
/* The value's instruction, or if it is nested, the call in that frame which it was made in. */
place_t blame_anchor(const struct history *history, value_id id);
/* The depth of the innermost source frame that was under way both then and at the crash. */
unsigned blame_depth(const struct history *history, value_id id);
/* The depth of the innermost function that was called through a pointer, or UINT_MAX. Its callers
 * do not know it, so it must check what it is given. */
unsigned blame_boundary(const struct history *history);
/* Moves `depth` outwards past routines too plain to hold a check, such as a byte reader. */
unsigned blame_skip_helpers(const struct history *history, unsigned depth);

/* The last outcome of each branch in the calls that are under way, the latest first. */
void blame_list_tests(const struct history *history, trail_t *ret);
/* The first of those `tests` that the function at `depth` made, or 0. */
value_id blame_last_test(const struct history *history, const trail_t *tests, unsigned depth);

/* Identifies the source position of a place, through up to `levels` of inlining. */
uint64_t blame_position(const struct history *history, place_t place, unsigned levels);
/* The line, and in *ret the place, that led to `id` in the innermost function that led to both. */
uint64_t blame_meeting(const struct history *history, value_id id, value_id other, place_t *ret);
/* As blame_meeting(), but it tells the columns of a line apart. */
uint64_t blame_meeting_position(const struct history *history, value_id id, value_id other,
                                place_t *ret);
/* Whether the function that made `outer` led to `inner`, or made it too. */
bool blame_encloses(const struct history *history, value_id outer, value_id inner);
/* Identifies where a value was taken in. Inside an inlined routine that has returned, this is the
 * call of it, which is the same in every copy that the compiler made of the caller. */
uint64_t blame_intake_position(const struct history *history, value_id id);
/* The line of the value's anchor, in the source frame at its depth. */
uint64_t blame_anchor_position(const struct history *history, value_id id);
/* The call that the value was made in, or with more `levels`, one further out; or 0. */
place_t blame_caller(const struct history *history, value_id id, unsigned levels);

static inline place_t value_place(const struct history *history, value_id id)
{
    return site_place(site_of(history, id));
}
