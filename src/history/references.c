#include "history/references.h"

enum { WORD = 8, MAX_BLOCKS = 1 << 20, MAX_TURNS = 1 << 23, MAX_SCAN = 32 << 20 };

static struct lane_calls *lane_of(struct references *references)
{
    return &references->lanes[references->history->thread - references->history->threads];
}

static block_id block_at(struct references *references, uint64_t address)
{
    block_id id = shadow_peek(&references->extents, address / WORD);
    return references->blocks.items[id].is_freed ? 0 : id;
}

/* The heap block that these bits point into, or 0. */
static block_id pointee(struct references *references, uint64_t bits)
{
    block_id id = block_at(references, bits);
    const struct block *block = &references->blocks.items[id];
    return block->frame || bits - block->start >= MAX(block->size, 1) ? 0 : id;
}

/* The call at `depth` has the block in a variable. */
static void hold(struct references *references, block_id id, size_t depth, uint32_t site,
                 uint8_t reg)
{
    struct lane_calls *lane = lane_of(references);
    struct block *block = &references->blocks.items[id];
    const struct holder *old = &references->holders.items[block->holder];
    uint32_t thread = lane - references->lanes;
    block->use = USE_HELD;
    block->used_at = references->history->steps;
    if (old->ended == UINT64_MAX && old->thread == thread && old->depth <= depth)
        return;
    struct activation *call = &lane->calls.items[depth];
    if (!call->holder) {
        call->holder = references->holders.count;
        vec_push(&references->holders, {thread, depth, UINT64_MAX});
    }
    block->holder = call->holder;
    block->taking_site = depth + 1 < lane->calls.count ? call[1].call : site;
    block->taking_turn = references->turns.count;
    block->reg = reg;
    block->is_aliased = false;
}

/* 1 + the depth of the call whose variable lies at the address, or 0. */
static size_t frame_at(struct references *references, uint64_t address)
{
    const struct lane_calls *lane = lane_of(references);
    uint64_t bottom = references->history->thread->last.registers[REGISTER_STACK] - RED_ZONE;
    if (address < bottom || address >= lane->stack_top)
        return MIN(references->blocks.items[block_at(references, address)].frame,
                   lane->calls.count);
    size_t depth = lane->calls.count - 1;
    while (depth && address >= lane->calls.items[depth].stack)
        depth--;
    return depth + 1;
}

static block_id stored_pointee(struct references *references, uint64_t address)
{
    struct history *history = references->history;
    value_id id = shadow_peek(&history->memory, address);
    const struct value *value = value_at(history, id);
    bool is_whole = value->flags & HAS_BITS && value->size == WORD &&
                    shadow_peek(&history->memory, address + WORD - 1) == id;
    return is_whole ? pointee(references, value->bits) : 0;
}

/* Takes in the words of memory that the step has written. */
static void note_write(struct references *references, uint64_t start, uint64_t size)
{
    const struct history *history = references->history;
    uint32_t site = history->thread->last_site;
    size_t frame = frame_at(references, start);
    bool is_indirect = frame && !effect_is_in_frame(&history->sites.items[site].effect) &&
                       frame == lane_of(references)->calls.count;
    for (uint64_t at = start / WORD * WORD; at < start + MIN(size, MAX_SCAN); at += WORD) {
        block_id new = stored_pointee(references, at),
                 old = frame ? 0 : shadow_peek(&references->pointers, at / WORD);
        if (frame && new) {
            hold(references, new, frame - 1, site, NO_REGISTER);
            struct block *held = &references->blocks.items[new];
            held->is_aliased |=
                is_indirect && held->holder == vec_last(&lane_of(references)->calls)->holder;
        }
        if (frame || new == old)
            continue;
        shadow_set(&references->pointers, at / WORD, 1, new);
        struct block *block = &references->blocks.items[old];
        block->use = USE_OVERWRITTEN;
        block->used_at = history->steps;
        block->store_site = site;
    }
}

static uint64_t word_count(uint64_t size)
{
    return (MAX(size, 1) + WORD - 1) / WORD;
}

static block_id add_block(struct references *references, uint64_t start, uint64_t size)
{
    const struct thread *thread = references->history->thread;
    block_id id = references->blocks.count;
    vec_push(&references->blocks,
             {start, size, thread->last_site, vec_last(&thread->frames)->context});
    shadow_set(&references->extents, start / WORD, start ? word_count(size) : 0, id);
    return id;
}

static void note_allocation(struct references *references, uint64_t start, uint64_t size)
{
    struct lane_calls *lane = lane_of(references);
    uint32_t site = references->history->thread->last_site;
    block_id id = add_block(references, start, size);
    /* After a tail call, the history has already left the function that made it. */
    if (references->history->thread->frames.count < lane->calls.count)
        references->blocks.items[id].site = vec_last(&lane->calls)->call;
    hold(references, id, lane->calls.count - 1, site, REGISTER_RESULT);
}

/* A function that neither looked into the block nor freed another one only passed it on. */
static struct freeing describe_freeing(struct references *references, const struct block *block)
{
    const struct lane_calls *lane = lane_of(references);
    struct freeing freeing = {{references->history->thread->last_site}};
    const struct activation *call = vec_last(&lane->calls);
    for (size_t i = 1; i <= FREE_CALLERS; call--) {
        if (call->tail_call && block->read_at <= call->jumped && call->freed_at <= call->jumped)
            freeing.sites[i++] = call->tail_call;
        if (i > FREE_CALLERS || call == lane->calls.items || call->free_site ||
            block->read_at > call->entered)
            break;
        freeing.sites[i++] = call->call;
    }
    freeing.earlier = call->free_site ?: block->read_at > call->entered ? block->read_site : 0;
    return freeing;
}

static void mark_freeing_calls(struct references *references)
{
    enum { MARKED_CALLS = 8 };
    struct lane_calls *lane = lane_of(references);
    uint32_t site = references->history->thread->last_site;
    for (size_t i = 0; i < MIN(lane->calls.count, MARKED_CALLS); i++) {
        struct activation *call = vec_last(&lane->calls) - i;
        if (call->last_turn)
            references->turns.items[call->last_turn - 1].frees = true;
        call->free_site = site;
        call->freed_at = references->history->steps;
        site = call->call;
    }
}

static void note_free(struct references *references, uint64_t address)
{
    block_id id = pointee(references, address);
    if (!id)
        return;
    struct block *freed = &references->blocks.items[id];
    struct freeing freeing = describe_freeing(references, freed);
    freed->is_freed = true;
    for (uint64_t i = 0; i < word_count(MIN(freed->size, MAX_SCAN)); i++) {
        block_id member = shadow_peek(&references->pointers, freed->start / WORD + i);
        if (!member)
            continue;
        shadow_set(&references->pointers, freed->start / WORD + i, 1, 0);
        struct block *block = &references->blocks.items[member];
        block->use = USE_ORPHANED;
        block->used_at = references->history->steps;
        block->freeing = freeing;
        block->field = i * WORD;
    }
    mark_freeing_calls(references);
}

static uint64_t argument(const struct history *history, unsigned number, uint64_t otherwise)
{
    return number ? history->thread->last.registers[ARGUMENT_REGISTERS[number - 1]] : otherwise;
}

/* A function like asprintf() or getline() puts its block where its first argument points. */
static void note_other_allocator(struct references *references, uint64_t result)
{
    const struct history *history = references->history;
    const struct module *executable = program_executable(runner_target(history->runner)->program);
    if (effect_is_pointer(effect_low_pointers(executable->image), result)) {
        if (!pointee(references, result))
            note_allocation(references, result, 1);
        return;
    }
    uint64_t variable = argument(history, 1, 0);
    if (stored_pointee(references, variable))
        return;
    block_id id = add_block(references, 0, 0);
    size_t frame = frame_at(references, variable);
    *map_at(&references->outputs, variable) = id;
    hold(references, id, (frame ?: lane_of(references)->calls.count) - 1,
         history->thread->last_site, NO_REGISTER);
    if (!frame)
        shadow_set(&references->pointers, variable / WORD, 1, id);
}

static void note_output(struct references *references, uint64_t variable, uint64_t bits)
{
    uint64_t *id = map_find(&references->outputs, variable);
    if (!id || !*id || !bits)
        return;
    references->blocks.items[*id].is_freed = pointee(references, bits); /* it was known before */
    references->blocks.items[*id].start = bits;
    if (!pointee(references, bits))
        shadow_set(&references->extents, bits / WORD, 1, *id);
    *id = 0;
}

static void note_library(struct references *references, const struct site *site, uint64_t result)
{
    const struct history *history = references->history;
    const struct library_function *callee = site->callee;
    if (!callee) {
        if (site->place == references->allocator)
            note_other_allocator(references, result);
        return;
    }
    uint64_t target = argument(history, callee->target, 0),
             size = argument(history, callee->length, 1) * argument(history, callee->count, 1);
    if (callee->kind == LIBRARY_FREE || (callee->kind == LIBRARY_REALLOCATE && result))
        note_free(references, target);
    if (callee->kind >= LIBRARY_ALLOCATE && callee->kind <= LIBRARY_REALLOCATE && result)
        note_allocation(references, result, size);
    if (callee->kind == LIBRARY_REALLOCATE && result && target)
        note_write(references, result, size);
    if (callee->kind == LIBRARY_COPY || callee->kind == LIBRARY_FILL)
        note_write(references, target, size);
    if (callee->kind == LIBRARY_FRAME && result) {
        block_id id = block_at(references, result);
        if (!id || references->blocks.items[id].size < argument(history, 1, 0))
            id = add_block(references, result, argument(history, 1, 0));
        references->blocks.items[id].frame = lane_of(references)->calls.count;
    }
}

/* A function that returns nothing may well leave a pointer in the result register. So without
 * debug information, a caller holds a result only once it uses it. */
static void note_result(struct references *references, const struct site *site)
{
    struct lane_calls *lane = lane_of(references);
    const struct effect *effect = &site->effect;
    bool is_plain = site->kind == INSTRUCTION_PLAIN,
         is_read = effect->base == REGISTER_RESULT || effect->index == REGISTER_RESULT;
    for (size_t i = 0; i < COUNT_OF(effect->sources); i++)
        is_read |= operand_is_general(effect->sources[i]) &&
                   effect->sources[i].reg == REGISTER_RESULT && effect->sources[i].size == WORD;
    is_read &= is_plain && !(effect->written >> REGISTER_STACK & 1);
    if (is_read)
        hold(references, lane->result, lane->calls.count - 1, lane->result_site, REGISTER_RESULT);
    if (is_read || instruction_is_call(site->step.instruction) ||
        (is_plain && effect->written >> REGISTER_RESULT & 1))
        lane->result = 0;
}

static void note_plain(struct references *references, const struct site *site,
                       const uint64_t *after)
{
    const struct history *history = references->history;
    const struct effect *effect = &site->effect;
    const uint64_t *before = history->thread->last.registers;
    if (site->flags & (USES_SHADOW | IS_CHECK) || effect->written >> REGISTER_STACK & 1)
        return;
    if (effect->operation == OPERATION_COPY_BLOCK || effect->operation == OPERATION_FILL_BLOCK)
        return note_write(references, before[ARGUMENT_REGISTERS[0]],
                          after[ARGUMENT_REGISTERS[0]] - before[ARGUMENT_REGISTERS[0]]);
    uint64_t address = effect_address(effect, before, site->step.bias);
    if (effect->size && effect->operation != OPERATION_ADDRESS) {
        struct block *block = &references->blocks.items[block_at(references, address)];
        block->read_at = history->steps;
        block->read_site = history->thread->last_site;
    }
    if (effect->target.kind == OPERAND_MEMORY)
        return note_write(references, address, effect->size);
    bool is_load = operand_is_general(effect->target) && effect->target.size == WORD &&
                   effect->operation == OPERATION_COPY && effect->size;
    if (is_load)
        note_output(references, address, after[effect->target.reg]);
    block_id id = is_load ? pointee(references, after[effect->target.reg]) : 0;
    if (id)
        hold(references, id, lane_of(references)->calls.count - 1, history->thread->last_site,
             effect->target.reg);
}

static bool returns_pointer(const struct references *references, const struct site *site)
{
    const source_frames_t *frames =
        program_source(runner_target(references->history->runner)->program, site->place);
    return frames->count && vec_last(frames)->returns_pointer;
}

/* Brings the calls in line with the history's. */
static void follow_calls(struct references *references, const struct site *site, uint64_t result)
{
    const struct history *history = references->history;
    struct lane_calls *lane = lane_of(references);
    size_t count = history->thread->frames.count;
    bool has_left = lane->calls.count > count;
    for (; lane->calls.count > count; lane->calls.count--) {
        const struct activation *call = vec_last(&lane->calls);
        struct holder *holder = &references->holders.items[call->holder];
        holder->ended = history->steps;
        holder->was_unwound = instruction_is_call(site->step.instruction);
        lane->result = holder->was_unwound ? 0 : pointee(references, result);
        lane->result_site = call->call;
    }
    if (has_left && lane->result && returns_pointer(references, site))
        hold(references, lane->result, count - 1, lane->result_site, REGISTER_RESULT);
    while (lane->calls.count < count) {
        const struct frame *frame = &history->thread->frames.items[lane->calls.count];
        vec_push(&lane->calls,
                 {.call = frame->call, .entered = frame->entered, .stack = frame->stack});
    }
}

/* GCC moves a function's rare paths under a symbol of their own. */
static bool is_cold_part(const struct site *site)
{
    const struct step *step = &site->step;
    const struct symbol *symbol =
        image_function_at(step->module->image, step->instruction->address);
    return symbol && strstr(symbol->name, ".cold");
}

static void note_turn(struct references *references, const struct site *site, uint32_t next)
{
    const struct history *history = references->history;
    struct activation *call = vec_last(&lane_of(references)->calls);
    bool is_jump = site->kind == INSTRUCTION_JUMP && !site->is_library_call,
         is_tail_call = is_jump && history->sites.items[next].flags & STARTS_FUNCTION &&
                        !is_cold_part(&history->sites.items[next]);
    if (site->flags & IS_CHECK || site->kind == INSTRUCTION_STOP || (is_jump && !is_tail_call))
        return;
    if (call->holder) {
        vec_push(&references->turns, {call->holder, history->thread->last_site, next});
        call->last_turn = references->turns.count;
    }
    if (is_tail_call) {
        references->holders.items[call->holder].ended = call->jumped = history->steps;
        call->holder = 0;
        call->tail_call = history->thread->last_site;
    }
}

static void watch(void *context, struct history *history, const uint64_t *after, uint32_t next)
{
    struct references *references = context;
    references->history = history;
    references->is_full |= references->blocks.count >= MAX_BLOCKS ||
                           references->turns.count >= MAX_TURNS ||
                           shadow_is_full(&references->extents);
    if (references->is_full)
        return;
    struct lane_calls *lane = lane_of(references);
    const struct site *site = &history->sites.items[history->thread->last_site];
    if (!lane->calls.count) {
        vec_push(&lane->calls, {.stack = UINT64_MAX});
        lane->stack_top = history->thread->last.registers[REGISTER_STACK];
    }
    if (lane->result)
        note_result(references, site);
    if (site->kind == INSTRUCTION_PLAIN)
        note_plain(references, site, after);
    else if (site->kind != INSTRUCTION_PADDING && site->kind != INSTRUCTION_COVERAGE)
        note_turn(references, site, next);
    if (site->is_library_call && history->thread->frames.count <= lane->calls.count)
        note_library(references, site, after[REGISTER_RESULT]);
    follow_calls(references, site, after[REGISTER_RESULT]);
}

struct error *references_record(struct references *references, struct runner *runner,
                                const bytes_t *input, const struct run **run)
{
    vec_push(&references->blocks, {0});
    vec_push(&references->holders, {0});
    return history_watch(runner, input, (struct watcher){watch, references}, run,
                         &references->history);
}

void references_free(struct references *references)
{
    map_free(&references->outputs);
    vec_free(&references->blocks);
    vec_free(&references->holders);
    vec_free(&references->turns);
    shadow_free(&references->extents);
    shadow_free(&references->pointers);
    for (size_t i = 0; i < AGENT_LANES; i++)
        vec_free(&references->lanes[i].calls);
}

static int compare_references(const void *a, const void *b)
{
    const struct reference *x = a, *y = b;
    return COMPARE(x->from, y->from) ?: COMPARE(x->to, y->to);
}

void references_list(struct references *references, reference_list_t *ret)
{
    vec_each (page, &references->pointers.pages)
        for (size_t i = 0; page->ids && i < SHADOW_PAGE; i++)
            if (page->ids[i] && !references->blocks.items[page->ids[i]].is_freed)
                vec_push(ret, {block_at(references, (page->number * SHADOW_PAGE + i) * WORD),
                               page->ids[i]});
    vec_sort(ret, compare_references);
}
