#include "cause/blame.h"

#include "base/hash.h"

#include <limits.h>

enum { HELPER_BRANCHES = 2, MAX_HELPERS = 3 }; /* a loop's two tests; u32() on u16() on u8() */

static const source_frames_t *source_at(const struct history *history, place_t place)
{
    return program_source(runner_target(history->runner)->program, place);
}

/* Where a call that is under way now stands. */
static const struct site *live_site(const struct history *history, size_t frame)
{
    const struct thread *thread = history->thread;
    return &history->sites
                .items[frame + 1 < thread->frames.count ? thread->frames.items[frame + 1].call
                                                        : thread->last_site];
}

static const source_frames_t *live_source(const struct history *history, size_t frame)
{
    return source_at(history, site_place(live_site(history, frame)));
}

size_t blame_frame(const struct history *history, value_id id)
{
    size_t frame = history->thread->frames.count - 1;
    while (frame && history->thread->frames.items[frame].start > id)
        frame--;
    return frame;
}

static const struct context *context_of(const struct history *history, value_id id)
{
    return &history->contexts.items[value_at(history, id)->context];
}

bool blame_is_nested(const struct history *history, value_id id)
{
    return context_of(history, id)->depth > blame_frame(history, id);
}

place_t blame_caller(const struct history *history, value_id id, unsigned levels)
{
    const struct context *context = context_of(history, id);
    while (levels-- > 1)
        context = &history->contexts.items[context->parent];
    return site_place(&history->sites.items[context->call]);
}

place_t blame_anchor(const struct history *history, value_id id)
{
    return blame_is_nested(history, id)
               ? blame_caller(history, id,
                              context_of(history, id)->depth - blame_frame(history, id))
               : value_place(history, id);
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

static unsigned count_above(const struct history *history, size_t frame)
{
    unsigned depth = 0;
    for (size_t i = frame + 1; i < history->thread->frames.count && depth < CRASH_MAX_FRAMES; i++)
        depth += count_own(live_source(history, i), live_source(history, i)->count);
    return depth;
}

unsigned blame_depth(const struct history *history, value_id id)
{
    size_t frame = blame_frame(history, id);
    const source_frames_t *live = live_source(history, frame);
    size_t shared = count_shared(live, source_at(history, blame_anchor(history, id)));
    return count_above(history, frame) + count_own(live, live->count - shared) + 1;
}

unsigned blame_boundary(const struct history *history)
{
    for (size_t frame = history->thread->frames.count - 1; frame; frame--)
        if (history->thread->frames.items[frame].is_dispatch)
            return MAX(count_above(history, frame - 1), 1);
    return UINT_MAX;
}

static int compare_latest_first(const void *a, const void *b)
{
    return COMPARE(*(const value_id *)b, *(const value_id *)a);
}

void blame_list_tests(const struct history *history, trail_t *ret)
{
    vec_each (site, &history->sites)
        if (site->last_test && !blame_is_nested(history, site->last_test))
            vec_push(ret, site->last_test);
    vec_sort(ret, compare_latest_first);
}

value_id blame_last_test(const struct history *history, const trail_t *tests, unsigned depth)
{
    vec_each (test, tests) {
        unsigned own = blame_depth(history, *test);
        if (own >= depth)
            return own == depth ? *test : 0;
    }
    return 0;
}

static unsigned count_decisions(const struct step *step)
{
    const struct code *code = step->module->code;
    const struct range *function =
        &code->functions.items[vec_count_at_most(&code->functions, step->instruction->address) - 1];
    unsigned count = 0;
    for (const struct instruction *at = code_find(code, function->start);
         at && at->address < function->end; at = code_next(code, at))
        count += !(at->flags & IS_CHECK) &&
                 (instruction_is_branch(at) || at->kind == INSTRUCTION_INDIRECT_JUMP);
    return count;
}

/* An inlined function has no bounds to count within, so it is judged by what it did. */
static bool is_helper(const struct history *history, const trail_t *tests, unsigned depth)
{
    unsigned reached = 0;
    for (size_t frame = history->thread->frames.count; frame-- > 0;) {
        reached += count_own(live_source(history, frame), live_source(history, frame)->count);
        if (reached == depth)
            return frame && count_decisions(&live_site(history, frame)->step) <= HELPER_BRANCHES;
        if (reached > depth)
            return !blame_last_test(history, tests, depth);
    }
    return false;
}

unsigned blame_skip_helpers(const struct history *history, unsigned depth)
{
    AUTO_VEC trail_t tests = {0};
    blame_list_tests(history, &tests);
    for (int i = 0; i < MAX_HELPERS && is_helper(history, &tests, depth); i++)
        depth++;
    return depth;
}

uint64_t blame_position(const struct history *history, place_t place, unsigned levels)
{
    uint64_t hash = 0;
    const source_frames_t *frames = source_at(history, place);
    vec_each (frame, frames)
        if (levels && (!frame->is_standard || frame == vec_last(frames))) {
            hash = hash_number(hash, frame->line ? frame->id : place);
            levels--;
        }
    return hash;
}

/* The innermost source frame of `place` that `other` is in too, or NULL. */
static const struct source_frame *shared_frame(const struct history *history, place_t place,
                                               place_t other)
{
    const source_frames_t *own = source_at(history, place);
    size_t shared = count_shared(source_at(history, other), own);
    return shared ? &own->items[own->count - shared] : NULL;
}

static uint64_t shared_line(const struct history *history, place_t place, place_t other)
{
    const struct source_frame *frame = shared_frame(history, place, other);
    return frame && frame->line ? hash_text(frame->line, frame->function) : place;
}

uint64_t blame_anchor_position(const struct history *history, value_id id)
{
    return shared_line(history, blame_anchor(history, id),
                       site_place(live_site(history, blame_frame(history, id))));
}

uint64_t blame_intake_position(const struct history *history, value_id id)
{
    place_t anchor = blame_anchor(history, id);
    const source_frames_t *own = source_at(history, anchor);
    size_t shared = count_shared(
        source_at(history, site_place(live_site(history, blame_frame(history, id)))), own);
    if (!shared || shared == own->count)
        return blame_position(history, anchor, 2);
    return hash_text(hash_number(own->items[own->count - shared].id, own->items[0].line),
                     own->items[0].function);
}

/* Returns the place that led to `other` in the innermost call that led to both, and in *ret that
 * which led to `id`. */
static place_t meet(const struct history *history, value_id id, value_id other, place_t *ret)
{
    const struct context *ours = context_of(history, id), *theirs = context_of(history, other);
    place_t their_place = value_place(history, other);
    for (*ret = value_place(history, id); ours != theirs;) {
        bool is_ours = ours->depth >= theirs->depth;
        const struct context **deeper = is_ours ? &ours : &theirs;
        *(is_ours ? ret : &their_place) = site_place(&history->sites.items[(*deeper)->call]);
        *deeper = &history->contexts.items[(*deeper)->parent];
    }
    return their_place;
}

uint64_t blame_meeting(const struct history *history, value_id id, value_id other, place_t *ret)
{
    place_t theirs = meet(history, id, other, ret);
    return shared_line(history, *ret, theirs);
}

uint64_t blame_meeting_position(const struct history *history, value_id id, value_id other,
                                place_t *ret)
{
    place_t theirs = meet(history, id, other, ret);
    const struct source_frame *frame = shared_frame(history, *ret, theirs);
    return frame && frame->line ? frame->id : *ret;
}

bool blame_encloses(const struct history *history, value_id outer, value_id inner)
{
    place_t place, theirs = meet(history, outer, inner, &place);
    return place == value_place(history, outer) &&
           shared_frame(history, place, theirs) == source_at(history, place)->items;
}
