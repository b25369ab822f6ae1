#include "violation/blame.h"

#include "base/hash.h"

#include <limits.h>

enum { HELPER_BRANCHES = 2, MAX_HELPERS = 3 }; /* a loop's two tests; u32() on u16() on u8() */

static const source_frames_t *source_at(const struct slice *slice, place_t place)
{
    return program_source(slice->program, place);
}

static const source_frames_t *live_source(const struct slice *slice, size_t frame)
{
    return source_at(slice, slice_live_site(slice, frame)->place);
}

static const struct context *context_of(const struct slice *slice, value_id id)
{
    return &slice->contexts.items[value_at(slice, id)->context];
}

place_t blame_caller(const struct slice *slice, value_id id, unsigned levels)
{
    const struct context *context = context_of(slice, id);
    while (levels-- > 1)
        context = &slice->contexts.items[context->parent];
    return slice->sites.items[context->call].place;
}

place_t blame_anchor(const struct slice *slice, value_id id)
{
    return slice_is_nested(slice, id)
               ? blame_caller(slice, id, context_of(slice, id)->depth - slice_frame(slice, id))
               : value_place(slice, id);
}

static unsigned count_own(const source_frames_t *frames, size_t count)
{
    unsigned own = 0;
    for (size_t i = 0; i < count; i++)
        own += !frames->items[i].is_standard;
    return own;
}

/* How many source frames, from the outermost, two places are both in. */
static size_t count_shared(const source_frames_t *live, const source_frames_t *other)
{
    size_t shared = 1;
    while (shared < MIN(live->count, other->count) &&
           live->items[live->count - shared].id == other->items[other->count - shared].id)
        shared++;
    return MIN(shared, MIN(live->count, other->count));
}

static unsigned count_above(const struct slice *slice, size_t frame)
{
    unsigned depth = 0;
    for (size_t i = frame + 1; i < slice->frames.count && depth < CRASH_MAX_FRAMES; i++)
        depth += count_own(live_source(slice, i), live_source(slice, i)->count);
    return depth;
}

unsigned blame_depth(const struct slice *slice, value_id id)
{
    size_t frame = slice_frame(slice, id);
    const source_frames_t *live = live_source(slice, frame);
    size_t shared = count_shared(live, source_at(slice, blame_anchor(slice, id)));
    return count_above(slice, frame) + count_own(live, live->count - shared) + 1;
}

unsigned blame_check_depth(const struct slice *slice)
{
    size_t reporter = slice_find_reporter(slice);
    return reporter ? count_above(slice, reporter - 1) + 1 : 1;
}

unsigned blame_boundary(const struct slice *slice)
{
    for (size_t frame = slice->frames.count - 1; frame; frame--)
        if (slice->frames.items[frame].is_dispatch)
            return MAX(count_above(slice, frame - 1), 1);
    return UINT_MAX;
}

value_id blame_last_test(const struct slice *slice, const trail_t *tests, unsigned depth)
{
    vec_each (test, tests) {
        unsigned own = blame_depth(slice, *test);
        if (own >= depth)
            return own == depth ? *test : 0;
    }
    return 0;
}

/* An inlined function has no bounds to count within, so it is judged by what it did. */
static bool is_helper(const struct slice *slice, const trail_t *tests, unsigned depth)
{
    unsigned reached = 0;
    for (size_t frame = slice->frames.count; frame-- > 0;) {
        reached += count_own(live_source(slice, frame), live_source(slice, frame)->count);
        if (reached == depth)
            return frame && slice_live_site(slice, frame)->decisions <= HELPER_BRANCHES;
        if (reached > depth)
            return !blame_last_test(slice, tests, depth);
    }
    return false;
}

unsigned blame_skip_helpers(const struct slice *slice, unsigned depth)
{
    for (int i = 0; i < MAX_HELPERS && is_helper(slice, &slice->tests, depth); i++)
        depth++;
    return depth;
}

uint64_t blame_position(const struct slice *slice, place_t place, unsigned levels)
{
    uint64_t hash = 0;
    const source_frames_t *frames = source_at(slice, place);
    vec_each (frame, frames)
        if (levels && (!frame->is_standard || frame == vec_last(frames))) {
            hash = hash_number(hash, frame->line ? frame->id : place);
            levels--;
        }
    return hash;
}

/* The innermost source frame of `place` that `other` is in too, or NULL. */
static const struct source_frame *shared_frame(const struct slice *slice, place_t place,
                                               place_t other)
{
    const source_frames_t *own = source_at(slice, place);
    size_t shared = count_shared(source_at(slice, other), own);
    return shared ? &own->items[own->count - shared] : NULL;
}

static uint64_t shared_line(const struct slice *slice, place_t place, place_t other)
{
    const struct source_frame *frame = shared_frame(slice, place, other);
    return source_line_key(frame, place);
}

uint64_t blame_anchor_position(const struct slice *slice, value_id id)
{
    return shared_line(slice, blame_anchor(slice, id),
                       slice_live_site(slice, slice_frame(slice, id))->place);
}

uint64_t blame_intake_position(const struct slice *slice, value_id id)
{
    place_t anchor = blame_anchor(slice, id);
    const source_frames_t *own = source_at(slice, anchor);
    size_t shared =
        count_shared(source_at(slice, slice_live_site(slice, slice_frame(slice, id))->place), own);
    if (!shared || shared == own->count)
        return blame_position(slice, anchor, 2);
    return hash_text(hash_number(own->items[own->count - shared].id, own->items[0].line),
                     own->items[0].function);
}

/* Returns the place that led to `other` in the innermost call that led to both, and in *ret that
 * which led to `id`. */
static place_t meet(const struct slice *slice, value_id id, value_id other, place_t *ret)
{
    const struct context *ours = context_of(slice, id), *theirs = context_of(slice, other);
    place_t their_place = value_place(slice, other);
    for (*ret = value_place(slice, id); ours != theirs;) {
        bool is_ours = ours->depth >= theirs->depth;
        const struct context **deeper = is_ours ? &ours : &theirs;
        *(is_ours ? ret : &their_place) = slice->sites.items[(*deeper)->call].place;
        *deeper = &slice->contexts.items[(*deeper)->parent];
    }
    return their_place;
}

uint64_t blame_meeting(const struct slice *slice, value_id id, value_id other, place_t *ret)
{
    place_t theirs = meet(slice, id, other, ret);
    return shared_line(slice, *ret, theirs);
}

uint64_t blame_meeting_position(const struct slice *slice, value_id id, value_id other,
                                place_t *ret)
{
    place_t theirs = meet(slice, id, other, ret);
    const struct source_frame *frame = shared_frame(slice, *ret, theirs);
    return frame && frame->line ? frame->id : *ret;
}

bool blame_encloses(const struct slice *slice, value_id outer, value_id inner)
{
    place_t place, theirs = meet(slice, outer, inner, &place);
    return place == value_place(slice, outer) &&
           shared_frame(slice, place, theirs) == source_at(slice, place)->items;
}
