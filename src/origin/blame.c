#include "origin/blame.h"

#include "base/hash.h"

enum { HELPER_BRANCHES = 2, MAX_SEARCH = 4096 }; /* a loop's two tests; steps */

static const source_frames_t *frames_at(struct blame *blame, size_t age)
{
    return program_source(blame->program, moment_place(history_at(&blame->history, age)));
}

static unsigned count_own(const source_frames_t *frames, size_t count)
{
    unsigned own = 0;
    for (size_t i = 0; i < count; i++)
        own += !frames->items[i].is_standard;
    return own;
}

/* The index in `live` of the innermost inlined call that `other` is in too. */
static size_t common_frame(const source_frames_t *live, const source_frames_t *other)
{
    size_t shared = 1;
    while (shared < MIN(live->count, other->count) &&
           live->items[live->count - shared].id == other->items[other->count - shared].id)
        shared++;
    return live->count - MIN(shared, live->count);
}

unsigned blame_depth(struct blame *blame, size_t age)
{
    size_t anchor = history_anchor(&blame->history, age), live = 0;
    unsigned depth = 0;
    for (size_t at = 1; at <= (anchor ?: age); at++)
        if (history_at(&blame->history, at)->opens_frame) {
            const source_frames_t *frames = frames_at(blame, live);
            depth += count_own(frames, frames->count);
            live = at;
        }
    const source_frames_t *frames = frames_at(blame, live);
    return depth + count_own(frames, common_frame(frames, frames_at(blame, anchor ?: live))) + 1;
}

static bool is_decision(const struct instruction *instruction)
{
    return !(instruction->flags & IS_CHECK) &&
           (instruction_is_branch(instruction) || instruction->kind == INSTRUCTION_INDIRECT_JUMP);
}

size_t blame_last_decision(struct blame *blame, unsigned depth, size_t age)
{
    const struct moment *moment;
    while (++age < MAX_SEARCH && (moment = history_at(&blame->history, age)))
        if (!moment->is_nested && is_decision(moment->step.instruction) &&
            blame_depth(blame, age) >= depth)
            return age;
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
        count += is_decision(at);
    return count;
}

/* An inlined function has no bounds to count within, so it is judged by what it did. */
static bool is_helper(struct blame *blame, unsigned depth)
{
    size_t live = 0;
    for (unsigned reached = 0;;) {
        const source_frames_t *frames = frames_at(blame, live);
        reached += count_own(frames, frames->count);
        if (reached == depth)
            return count_decisions(&history_at(&blame->history, live)->step) <= HELPER_BRANCHES;
        if (reached > depth) {
            size_t decision = blame_last_decision(blame, depth, 0);
            return !decision || blame_depth(blame, decision) > depth;
        }
        if (!(live = history_caller(&blame->history, live)))
            return false;
    }
}

unsigned blame_skip_helpers(struct blame *blame, unsigned depth)
{
    enum { MAX_HELPERS = 3 }; /* as in read_u32() on read_u16() on read_u8() */
    for (int i = 0; i < MAX_HELPERS && is_helper(blame, depth); i++)
        depth++;
    return depth;
}

static uint64_t position(struct blame *blame, size_t age, unsigned frame_count)
{
    uint64_t hash = 0;
    const source_frames_t *frames = frames_at(blame, age);
    vec_each (frame, frames)
        if (frame_count && (!frame->is_standard || frame == vec_last(frames))) {
            hash = hash_number(hash, frame->id);
            frame_count--;
        }
    return hash;
}

uint64_t blame_position(struct blame *blame, size_t age)
{
    return position(blame, age, 1);
}

uint64_t blame_position_in_caller(struct blame *blame, size_t age)
{
    return position(blame, age, 2);
}
