/* A call is over once the stack pointer is back where it was. Pairs of call and return would not
 * do: tail calls, callbacks, longjmp() and exceptions break them. */
#include "history/recorder.h"

#include <stdio.h>

enum { MAX_CONTEXTS = 1 << 20, MAX_BLOCKS = 1 << 20, MAX_FRAME = 1 << 16, TEXT_GUESS = 8 };
enum { MAX_LENT = 256 }; /* how far a variable that is handed to a library is taken to reach */

static uint32_t enter_context(struct history *history, uint32_t parent, uint32_t call)
{
    uint64_t key = (uint64_t)parent << 32 | call;
    if (history->contexts.count == MAX_CONTEXTS && !map_find(&history->context_numbers, key))
        return parent;
    uint32_t number = 1 + map_number(&history->context_numbers, key);
    if (number == history->contexts.count)
        vec_push(&history->contexts, {parent, call, history->contexts.items[parent].depth + 1});
    history->contexts.items[number].count++;
    return number;
}

void calls_resolve(struct history *history)
{
    struct thread *thread = history->thread;
    struct site *site = &history->sites.items[thread->last_site];
    if (site->kind != INSTRUCTION_INDIRECT_CALL && site->kind != INSTRUCTION_INDIRECT_JUMP)
        return;
    uint64_t target =
        site->effect.is_relative || site->kind == INSTRUCTION_INDIRECT_CALL
            ? thread->last.registers[REGISTER_CALLEE]
            : value_at(history, history_operand(history, site->effect.sources[0]))->bits;
    if (target == site->target || (site->effect.is_relative && site->callee))
        return;
    const char *name = runner_function_at(history->runner, target);
    site->target = target;
    site->callee = name ? library_find(name) : NULL;
}

void calls_jump(struct history *history)
{
    struct thread *thread = history->thread;
    struct frame *frame = current_frame(history);
    frame->callee = history->sites.items[thread->last_site].callee;
    frame->callee_site = thread->last_site;
    for (size_t i = 0; frame->callee && i < ARGUMENT_COUNT; i++) {
        frame->arguments[i] = history_register(history, ARGUMENT_REGISTERS[i], 8);
        frame->argument_bits[i] = thread->last.registers[ARGUMENT_REGISTERS[i]];
    }
}

/* A variable that is handed to a call unset is that call's to set. */
static void lend_variables(struct history *history)
{
    struct thread *thread = history->thread;
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        value_id id = thread->registers[ARGUMENT_REGISTERS[i]];
        const struct value *address = value_at(history, id);
        if (address->kind != VALUE_LOCAL || id < current_frame(history)->start)
            continue;
        value_id held = shadow_get(&history->memory, address->bits);
        if (!held || value_at(history, held)->kind == VALUE_UNSET)
            shadow_set(&history->memory, address->bits,
                       shadow_span(&history->memory, address->bits, 8),
                       add_value(history, VALUE_UNSET, 0, 0));
    }
}

/* A pointer in a global variable is a setting, such as the byte order, and one that the code
 * names is known to the caller. */
static bool is_dispatch(struct history *history)
{
    const struct site *site = &history->sites.items[history->thread->last_site];
    if (site->kind != INSTRUCTION_INDIRECT_CALL || site->effect.is_relative)
        return false;
    const struct value *target =
        value_at(history, history_operand(history, site->effect.sources[0]));
    if (target->kind == VALUE_LOAD)
        return value_at(history, target->b)->kind != VALUE_GLOBAL;
    return !(target->kind == VALUE_GLOBAL || target->kind == VALUE_CONSTANT);
}

void calls_enter(struct history *history)
{
    struct thread *thread = history->thread;
    uint64_t stack = thread->last.registers[REGISTER_STACK];
    if (!(history->sites.items[thread->last_site].flags & CALLS_RUNTIME))
        lend_variables(history);
    /* The arguments are the caller's values. */
    for (size_t i = 0; history->sites.items[thread->last_site].callee && i < ARGUMENT_COUNT; i++)
        history_register(history, ARGUMENT_REGISTERS[i], 8);
    bool dispatches = is_dispatch(history);
    uint32_t context = enter_context(history, current_frame(history)->context, thread->last_site);
    vec_push(&thread->frames, {context, thread->last_site, dispatches, history->values.count, 0,
                               stack, stack, history->steps});
    calls_jump(history);
}

/* A call at the same place and depth as before the gap is taken to be the same one. */
bool calls_resume(struct history *history, const struct agent_pause *pause)
{
    struct thread *thread = history->thread;
    uint32_t count = pause->call_count;
    if (count > AGENT_MAX_CALLS)
        return false;
    for (size_t depth = 1; depth <= count; depth++) {
        struct agent_call call = pause->calls[count - depth];
        uint32_t number = history_site(history, call.resume);
        if (depth < thread->frames.count && thread->frames.items[depth].call == number &&
            thread->frames.items[depth].stack == call.stack)
            continue;
        const struct site *site = &history->sites.items[number];
        thread->frames.count = depth;
        uint32_t context = enter_context(history, current_frame(history)->context, number);
        vec_push(&thread->frames,
                 {context, number,
                  site->kind == INSTRUCTION_INDIRECT_CALL && !site->effect.is_relative,
                  history->values.count, 0, call.stack, call.stack, history->steps});
    }
    thread->frames.count = 1 + count;
    return true;
}

/* A call that has just ended. */
struct call {
    struct history *history;
    const struct frame *frame;
    uint64_t result;
};

static value_id argument(const struct call *call, unsigned number)
{
    return number ? call->frame->arguments[number - 1] : 0;
}

static uint64_t bits(const struct call *call, unsigned number, uint64_t otherwise)
{
    return number ? call->frame->argument_bits[number - 1] : otherwise;
}

static uint64_t byte_count(const struct call *call)
{
    const struct library_function *callee = call->frame->callee;
    return bits(call, callee->length, 1) * bits(call, callee->count, 1);
}

static void note_block(struct history *history, uint64_t address, value_id id)
{
    if (history->blocks.count >= MAX_BLOCKS) {
        map_free(&history->blocks);
        history->has_forgotten = true;
    }
    *map_at(&history->blocks, address) = id;
}

static void release(const struct call *call)
{
    struct history *history = call->history;
    uint64_t address = bits(call, call->frame->callee->target, 0);
    value_id block = map_get(&history->blocks, address);
    strays_release(history, argument(call, call->frame->callee->target), address);
    if (address)
        note_block(history, address,
                   with_bits(history,
                             add_value(history, VALUE_FREE,
                                       argument(call, call->frame->callee->target), block),
                             address, 8));
}

static value_id allocate(const struct call *call)
{
    struct history *history = call->history;
    const struct library_function *callee = call->frame->callee;
    uint64_t size = callee->length ? byte_count(call) : 0, old = bits(call, callee->target, 0);
    uint64_t old_size = value_at(history, map_get(&history->blocks, old))->extra;
    if (!call->result)
        return add_value(history, VALUE_LIBRARY, argument(call, callee->length), 0);
    if (old && old != call->result)
        release(call);
    value_id block = add_value(history, VALUE_BLOCK, argument(call, callee->length),
                               argument(call, callee->count));
    history->values.items[block].extra = MIN(size, UINT32_MAX);
    if (callee->length)
        strays_allocate(history, block, call->result, size, old == call->result);
    bool may_be_skipped = !old_size && history->windows.gap;
    uint64_t kept = !old ? 0 : may_be_skipped ? size : MIN(old_size, size);
    if (old != call->result)
        moves_copy_block(history, call->result, old, kept, 0);
    shadow_set(&history->memory, call->result + kept, size - kept,
               add_value(history, VALUE_BLANK, block, 0));
    note_block(history, call->result, block);
    return block;
}

/* Every stream is taken for the input. A value that is read from another one will not agree with
 * the input's bytes, and is dropped then. */
static void read_input(const struct call *call, uint64_t target, uint64_t offset, uint64_t size)
{
    value_id input =
        add_value(call->history, VALUE_INPUT, 0, argument(call, call->frame->callee->target));
    call->history->values.items[input].bits = target - offset;
    shadow_set(&call->history->memory, target, size, input);
}

static void check_write(const struct call *call, uint64_t target, uint64_t size)
{
    const struct library_function *callee = call->frame->callee;
    strays_check_write(call->history, argument(call, callee->target),
                       argument(call, callee->length), (struct range){target, target + size});
}

/* A fixed length is that of a whole structure. */
static void check_fields(const struct call *call, uint64_t target, uint64_t size)
{
    const struct library_function *callee = call->frame->callee;
    if (!(callee->length | callee->count) ||
        value_has(call->history, argument(call, callee->length), IS_VARIABLE) ||
        value_has(call->history, argument(call, callee->count), IS_VARIABLE))
        strays_check_fields(call->history, target, (struct range){target, target + size});
}

static value_id use_stream(const struct call *call)
{
    struct history *history = call->history;
    const struct library_function *callee = call->frame->callee;
    uint64_t stream = callee->kind == LIBRARY_OPEN ? call->result : bits(call, callee->source, 0);
    uint64_t *position = map_at(&history->positions, (uint32_t)stream), start = *position;
    if (callee->kind == LIBRARY_READ_BYTE) {
        bool agrees = !history->windows.has_skipped_reads && start < history->input->count &&
                      history->input->items[start] == (uint32_t)call->result;
        value_id field = add_value(history, agrees ? VALUE_FIELD : VALUE_LIBRARY, 0, 0);
        history->values.items[field].extra = (*position)++;
        return with_bits(history, field, call->result, agrees ? 1 : 4);
    }
    if (callee->kind == LIBRARY_OPEN || callee->kind == LIBRARY_SEEK) {
        unsigned whence = bits(call, callee->count, SEEK_SET);
        *position = bits(call, callee->length, 0) + (whence == SEEK_CUR   ? start
                                                     : whence == SEEK_END ? history->input->count
                                                                          : 0);
    } else {
        uint64_t items = callee->kind == LIBRARY_READ_ALL ? 1 : MAX((int32_t)call->result, 0);
        *position += items * bits(call, callee->length, 1);
        check_fields(call, bits(call, callee->target, 0), *position - start);
        if (history->windows.has_skipped_reads)
            shadow_set(&history->memory, bits(call, callee->target, 0), *position - start,
                       add_value(history, VALUE_LIBRARY, 0, 0));
        else
            read_input(call, bits(call, callee->target, 0), start, *position - start);
        check_write(call, bits(call, callee->target, 0), *position - start);
    }
    return 0;
}

static void copy_memory(const struct call *call, uint64_t target, uint64_t size)
{
    const struct library_function *callee = call->frame->callee;
    uint64_t source = bits(call, callee->source, 0);
    const struct value *first = value_at(call->history, shadow_get(&call->history->memory, source));
    if (first->kind == VALUE_INPUT || first->size == 1)
        check_fields(call, target, size);
    moves_copy_block(call->history, target, source, size, argument(call, callee->target));
    check_write(call, target, size);
}

/* False if the string's length is not known. */
static bool copy_text(const struct call *call)
{
    struct history *history = call->history;
    const struct library_function *callee = call->frame->callee;
    if (!callee->source)
        return false;
    uint64_t target = bits(call, callee->target, 0),
             length = strays_text_length(history, bits(call, callee->source, 0));
    if (length && callee->kind == LIBRARY_APPEND)
        target += strays_text_length(history, target);
    if (length)
        copy_memory(call, target, MIN(length, bits(call, callee->length, length)) + 1);
    return length;
}

/* How many bytes from the address nothing has written yet. */
static uint64_t unwritten_span(struct history *history, uint64_t address)
{
    value_id held = shadow_peek(&history->memory, address);
    if (value_is(history, held, KIND(BLANK)))
        return shadow_span(&history->memory, address, MAX_FRAME);
    uint64_t size = value_is(history, held, KIND(UNSET))
                        ? shadow_span(&history->memory, address, sizeof address)
                        : 0;
    bool goes_on = size && !shadow_get(&history->memory, address + size);
    return size + (goes_on ? shadow_span(&history->memory, address + size, MAX_LENT) : 0);
}

static void write_memory(const struct call *call)
{
    struct history *history = call->history;
    const struct library_function *callee = call->frame->callee;
    uint64_t target = bits(call, callee->target, 0);
    if (callee->kind == LIBRARY_COPY)
        return copy_memory(call, target, byte_count(call));
    bool fills = callee->kind == LIBRARY_FILL;
    if (!fills && copy_text(call))
        return;
    uint64_t size = fills                            ? byte_count(call)
                    : callee->kind == LIBRARY_FORMAT ? (uint32_t)call->result + 1UL
                                                     : TEXT_GUESS;
    if (callee->kind == LIBRARY_WRITE_TEXT)
        size = MAX(size, unwritten_span(history, target));
    value_id content = add_value(history, fills ? VALUE_CONSTANT : VALUE_LIBRARY, 0, 0);
    size = MIN(size, bits(call, callee->length, size));
    if (callee->kind == LIBRARY_FORMAT)
        check_fields(call, target, size);
    shadow_set(&history->memory, target, size,
               moves_note(history, add_value(history, VALUE_STORE, content,
                                             argument(call, callee->target))));
    if (fills || callee->kind == LIBRARY_FORMAT)
        check_write(call, target, size);
}

static value_id scan_memory(const struct call *call)
{
    struct history *history = call->history;
    const struct library_function *callee = call->frame->callee;
    uint64_t source = bits(call, callee->source, 0);
    if (callee->other)
        history->thread->comparison = (struct comparison){source,
                                                          bits(call, callee->other, 0),
                                                          bits(call, callee->length, UINT64_MAX),
                                                          history->thread->last_site,
                                                          current_frame(history)->context,
                                                          !callee->length,
                                                          (uint32_t)call->result};
    return add_value(history, VALUE_LIBRARY, moves_peek(history, source), 0);
}

/* The size of an integer at the address that holds only its first, constant value; or 0. */
static uint64_t default_span(struct history *history, uint64_t address)
{
    value_id held = shadow_peek(&history->memory, address);
    const struct value *value = value_at(history, held);
    bool is_default =
        (value->flags & (HAS_BITS | IS_VARIABLE)) == HAS_BITS && value->size == sizeof(int);
    return is_default ? shadow_span(&history->memory, address, sizeof(int)) : 0;
}

/* The function may have set any such memory that a pointer leads to. Each of its arguments gets a
 * value of its own, as each field of scanf() is another number. */
static void forget_unset(struct history *history, value_id pointer, unsigned number)
{
    uint64_t address = value_at(history, pointer)->bits;
    uint64_t size =
        pointer ? unwritten_span(history, address) ?: default_span(history, address) : 0;
    if (!size)
        return;
    value_id written = add_value(history, VALUE_LIBRARY, 0, 0);
    history->values.items[written].extra = number;
    shadow_set(&history->memory, address, size, written);
}

/* MSan knows what a library has set, and so a variable that it reports was not. */
static void apply_unknown(const struct call *call)
{
    struct history *history = call->history;
    if (history->sites.items[history->thread->last_site].flags & CALLS_RUNTIME ||
        runner_target(history->runner)->sanitizers & SANITIZER_MEMORY)
        return;
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++)
        forget_unset(history, history->thread->registers[ARGUMENT_REGISTERS[i]], 1 + i);
}

/* Returns the call's result, or 0 for an ordinary VALUE_LIBRARY. */
static value_id apply_library(const struct call *call)
{
    struct history *history = call->history;
    const struct library_function *callee = call->frame->callee;
    if (!callee) {
        apply_unknown(call);
        return 0;
    }
    switch (callee->kind) {
    case LIBRARY_ALLOCATE ... LIBRARY_REALLOCATE:
        return allocate(call);
    case LIBRARY_FREE:
        release(call);
        return 0;
    case LIBRARY_FRAME:
        shadow_set(&history->memory, call->result, call->result ? bits(call, 1, 0) : 0, 0);
        return add_value(history, VALUE_LOCAL, 0, 0);
    case LIBRARY_COPY ... LIBRARY_FORMAT:
        write_memory(call);
        return call->result == bits(call, callee->target, 0)
                   ? add_value(history, VALUE_CAST, argument(call, callee->target), 0)
                   : 0;
    case LIBRARY_READ ... LIBRARY_OPEN:
        return use_stream(call);
    case LIBRARY_MAP:
        if ((int32_t)bits(call, callee->source, 0) >= 0)
            read_input(call, call->result, bits(call, callee->count, 0),
                       bits(call, callee->length, 0));
        return 0;
    case LIBRARY_SCAN:
        return scan_memory(call);
    case LIBRARY_SEARCH:
        return call->result ? add_value(history, VALUE_SUM, argument(call, callee->source), 0) : 0;
    default:
        return 0;
    }
}

static void return_from_library(struct history *history, const struct frame *frame, uint64_t result)
{
    struct thread *thread = history->thread;
    value_id id = apply_library(&(struct call){history, frame, result})
                      ?: add_value(history, VALUE_LIBRARY, 0, 0);
    for (unsigned rest = CALLER_SAVED; rest; rest &= rest - 1)
        thread->registers[__builtin_ctz(rest)] = 0;
    thread->registers[REGISTER_RESULT] =
        value_at(history, id)->size ? id : with_bits(history, id, result, 8);
    thread->result_written = history->steps;
    lives_note_call(history, frame, result);
}

void calls_leave(struct history *history, const uint64_t *after)
{
    struct thread *thread = history->thread;
    uint32_t site = thread->last_site;
    bool has_returned = history->sites.items[site].kind == INSTRUCTION_STOP;
    while (thread->frames.count > 1 && after[REGISTER_STACK] >= current_frame(history)->stack) {
        struct frame frame = *current_frame(history);
        bool is_traced = frame.entered < history->steps;
        if (is_traced && !has_returned) { /* a tail call: what it does is the jump's doing */
            thread->last_site = frame.callee ? frame.callee_site : site;
            return_from_library(history, &frame, after[REGISTER_RESULT]);
        }
        thread->frames.count--;
        thread->last_site = frame.call;
        if (!is_traced) {
            return_from_library(history, &frame, after[REGISTER_RESULT]);
            continue;
        }
        uint64_t used = MIN(frame.stack - frame.lowest_stack + RED_ZONE, MAX_FRAME);
        shadow_set(&history->memory, frame.stack - used, used, 0);
        value_id *result = &thread->registers[REGISTER_RESULT];
        const struct value *returned = value_at(history, *result);
        if (*result && thread->result_written >= frame.entered)
            *result = with_bits(history, add_value(history, VALUE_RETURN, *result, 0),
                                returned->bits, returned->size);
        has_returned = false;
    }
    thread->last_site = site;
}
