/* A helper's loops end, so its calls are short. The loop that does not end is therefore in the
 * innermost call that has lasted, and is made of the blocks that this call has run of late. */
#include "run/loops.h"

enum { MAX_DEPTH = 1 << 16, LATE_START = 4 /* a loop may fill only this part of the window */ };

/* In a recursion, an outer call gives up a block that it has not run for this part of the run. */
enum { STALE = 16 };

enum ending { ENDS_INSIDE, ENDS_IN_CALL, ENDS_IN_RETURN, ENDS_ANYWHERE };

struct loop_block {
    place_t place, function, target; /* the function is 0 until the block is decoded */
    enum ending ending;
    /* Of the outermost call under way that ran it of late. */
    uint32_t depth;
    uint64_t entered, last, count;
};

void loops_free(struct loops *loops)
{
    vec_free(&loops->frames);
    free(loops->blocks);
}

void loops_reset(struct loops *loops)
{
    loops->frames.count = 0;
    loops->start = loops->now;
}

/* NULL at the end of the block. */
static const struct instruction *next_in_block(const struct code *code,
                                               const struct instruction *at)
{
    const struct instruction *next = code_next(code, at);
    bool ends = instruction_ends_path(at) && !(at->flags & IS_CHECK);
    return next && !ends && !(next->flags & STARTS_BLOCK) ? next : NULL;
}

static enum ending ending_of(const struct code *code, const struct instruction *last)
{
    if (last->kind == INSTRUCTION_INDIRECT_JUMP)
        return last->rip_offset ? ENDS_IN_RETURN : ENDS_ANYWHERE;
    if (last->kind == INSTRUCTION_STOP ||
        (last->kind == INSTRUCTION_JUMP && !code_find(code, last->target)))
        return ENDS_IN_RETURN;
    return instruction_is_call(last) ? ENDS_IN_CALL : ENDS_INSIDE;
}

static void decode(struct program *program, uint32_t id, struct loop_block *block)
{
    block->place = program_block_place(program, id);
    const struct module *module = program_module_at(program, block->place);
    const struct code *code = module->code;
    uint64_t address = place_address(block->place);
    const struct instruction *last = code_find(code, address);
    for (const struct instruction *at = last; (at = next_in_block(code, at));)
        last = at->flags & IS_CHECK ? last : at;
    block->function =
        module->tag | code->functions.items[vec_count_at_most(&code->functions, address) - 1].start;
    block->ending = ending_of(code, last);
    block->target = block->ending == ENDS_INSIDE ? module->tag | last->target : 0;
}

/* After a return, an exception or longjmp(). */
static void return_to(struct loops *loops, place_t function, size_t depth)
{
    while (depth && loops->blocks[loops->frames.items[depth - 1].block].function != function)
        depth--;
    loops->frames.count = depth ?: loops->frames.count;
}

/* A jump to another function, be it a tail call or a cold part, stays in its frame. */
static void follow(struct loops *loops, const struct loop_block *to)
{
    size_t depth = loops->frames.count;
    const struct loop_block *from = &loops->blocks[vec_last(&loops->frames)->block];
    if (from->target == to->place || from->ending == ENDS_ANYWHERE)
        return;
    if (to->place != to->function)
        return return_to(loops, to->function, depth - (from->ending == ENDS_IN_RETURN));
    if (from->ending == ENDS_IN_RETURN || depth == MAX_DEPTH) /* a library calls back once more */
        loops->frames.count--;
    vec_push(&loops->frames, {loops->now});
}

static bool belongs_to(const struct loops *loops, const struct loop_block *block, size_t depth)
{
    return block->depth == depth && block->entered == loops->frames.items[depth].entered;
}

void loops_add(struct loops *loops, struct program *program, const u32s_t *blocks)
{
    if (!loops->blocks) {
        loops->block_count = program_block_count(program);
        loops->blocks = xcalloc(loops->block_count + 1UL, sizeof *loops->blocks);
    }
    vec_each (id, blocks) {
        struct loop_block *block = &loops->blocks[*id];
        if (!block->function)
            decode(program, *id, block);
        loops->now++;
        if (loops->frames.count)
            follow(loops, block);
        else
            vec_push(&loops->frames, {loops->now});
        size_t depth = loops->frames.count - 1;
        struct loop_frame *frame = &loops->frames.items[depth];
        frame->block = *id;
        if (block->depth < depth && belongs_to(loops, block, block->depth) &&
            loops->now - block->last < loops_length(loops) / STALE)
            continue;
        block->count = block->entered == frame->entered ? block->count + 1 : 1;
        block->depth = depth;
        block->entered = frame->entered;
        block->last = loops->now;
    }
}

/* Where a frame stands: in its block's last call, as a return address would say. */
static place_t standing_place(const struct loops *loops, struct program *program, size_t depth)
{
    place_t place = loops->blocks[loops->frames.items[depth].block].place;
    const struct module *module = program_module_at(program, place);
    for (const struct instruction *at = code_find(module->code, place_address(place)); at;
         at = next_in_block(module->code, at))
        if (instruction_is_call(at) && !(at->flags & (IS_CHECK | CALLS_REPORT)))
            place = module->tag | (at->address + at->length - 1);
    return place;
}

/* One instruction of a loop. */
struct member {
    place_t place;
    const source_frames_t *source;
    unsigned rank; /* the lower, the surer its line: compilers move other instructions about */
};

typedef VEC(struct member) members_t;

static void list_members(struct program *program, place_t block, members_t *ret)
{
    const struct module *module = program_module_at(program, block);
    for (const struct instruction *at = code_find(module->code, place_address(block)); at;
         at = next_in_block(module->code, at)) {
        place_t place = module->tag | at->address;
        bool steers = instruction_is_branch(at) || at->kind == INSTRUCTION_INDIRECT_JUMP ||
                      (instruction_is_call(at) && !(at->flags & CALLS_RUNTIME));
        const struct source_frame *frame = program_own_frame(program, place);
        if (frame && !(at->flags & IS_CHECK))
            vec_push(ret, {place, program_source(program, place), !frame->line ? 2 : !steers});
    }
}

static const struct source_frame *from_outside(const source_frames_t *source, size_t level)
{
    return &source->items[source->count - 1 - level];
}

/* How many inlined calls hold all of the loop. */
static size_t count_shared_calls(const members_t *members)
{
    for (size_t level = 0;; level++) {
        const struct source_frame *call = NULL;
        vec_each (member, members) {
            if (member->rank && (member->rank > 1 || call || member != vec_last(members)))
                continue;
            if (level + 1 >= member->source->count ||
                from_outside(member->source, level + 1)->is_standard ||
                (call && call->id != from_outside(member->source, level)->id))
                return level;
            call = from_outside(member->source, level);
        }
        if (!call)
            return level;
    }
}

/* The loop's first line, in the source function that holds all of it. That is the same in each copy
 * that the compiler made, and whichever way the rounds take through its body. */
static place_t choose_head(const members_t *members)
{
    size_t level = count_shared_calls(members);
    uint64_t least = UINT64_MAX;
    place_t head = 0;
    vec_each (member, members) {
        const source_frames_t *source = member->source;
        if (level >= source->count)
            continue;
        const struct source_frame *frame = from_outside(source, level);
        bool is_deeper = level + 1 < source->count && !from_outside(source, level + 1)->is_standard;
        uint64_t key = (uint64_t)(member->rank > 1 ? 4 : 2 * is_deeper + member->rank) << 56 |
                       (uint64_t)frame->line << 16 | (uint16_t)frame->column;
        if (key < least) {
            least = key;
            head = member->place;
        }
    }
    return head;
}

/* 0 if the frame has not gone round since then. */
static place_t find_head(const struct loops *loops, struct program *program, size_t depth,
                         uint64_t since, uint64_t rounds)
{
    AUTO_VEC members_t members = {0};
    uint64_t most = 0;
    for (const struct loop_block *block = loops->blocks + 1;
         block <= loops->blocks + loops->block_count; block++)
        if (block->last > since && block->count > 1 && belongs_to(loops, block, depth)) {
            list_members(program, block->place, &members);
            most = MAX(most, block->count);
        }
    return most >= rounds ? choose_head(&members) : 0;
}

/* The outermost call of a function that is under way again further in, or else the top frame. */
static size_t find_recursion(const struct loops *loops, size_t lasting)
{
    const struct loop_frame *frames = loops->frames.items;
    place_t function = loops->blocks[frames[lasting].block].function;
    size_t first = 0, calls = 0;
    for (size_t i = loops->frames.count; i-- > 0;)
        if (loops->blocks[frames[i].block].function == function) {
            first = i;
            calls++;
        }
    return calls > 1 ? first : loops->frames.count - 1;
}

void loops_find(const struct loops *loops, struct program *program, uint64_t window,
                uint64_t rounds, struct crash *crash)
{
    const struct loop_frame *frames = loops->frames.items;
    size_t count = loops->frames.count;
    if (!count)
        return;
    uint64_t since = loops->now - window;
    size_t lasting = count - 1;
    while (lasting && frames[lasting].entered > since)
        lasting--;
    size_t depth = lasting;
    place_t head = find_head(loops, program, depth, since, rounds);
    for (int i = 0; !head && i < CRASH_MAX_FRAMES && depth + 1 < count &&
                    loops->now - frames[depth + 1].entered >= window / LATE_START;
         i++)
        head = find_head(loops, program, ++depth, since, rounds);
    crash->is_in_loop = head;
    if (!head) {
        depth = window ? find_recursion(loops, lasting) : count - 1;
        head = depth + 1 < count ? loops->blocks[frames[depth].block].function
                                 : standing_place(loops, program, depth);
    }
    crash_add_frame(crash, program, head);
    while (depth-- > 0 && crash->frame_count < CRASH_MAX_FRAMES)
        crash_add_frame(crash, program, standing_place(loops, program, depth));
}
