/* The source frames, inlined or not, that were under way when a value was made. */
#pragma once

#include "history/slice.h"

struct path_frame {
    place_t place;
    unsigned inlined; /* which of the frames at the place, from the innermost */
    const struct source_frame *source;
};

static inline struct spot path_spot(struct path_frame frame)
{
    return (struct spot){frame.place, frame.inlined};
}

typedef VEC(struct path_frame) path_t; /* the outermost first */

/* Both replace `ret`. */
void path_list(const struct slice *slice, place_t place, uint32_t context, path_t *ret);
void path_of(const struct slice *slice, value_id id, path_t *ret);
/* How many functions, from the outermost, both are in. The last may stand at two lines. */
size_t path_shared(const path_t *a, const path_t *b);
/* The innermost own frame of a value, or with more `levels`, one further out. Its source is NULL if
 * there is none. */
struct path_frame path_own(const struct slice *slice, value_id id, unsigned levels);
/* Where the innermost own function that led to both values stood for `id`. Its source is NULL if
 * there is none. An `other` of 0 is the crash. */
struct path_frame path_meeting(const struct slice *slice, value_id id, value_id other);
