/* Coroutines: one thread, several stacks. Whatever makes the switch, be it swapcontext(), longjmp()
 * or a few instructions of the program's own, the stack pointer leaps. The calls under way are then
 * put aside, until it leaps back to where the last of them returns. */
#include "history/recorder.h"

enum { LEAP = 4096, MAX_FIBERS = 1024 };

void fibers_clear(fibers_t *fibers)
{
    vec_each (fiber, fibers)
        vec_free(&fiber->frames);
    vec_free(fibers);
}

static struct fiber *find_fiber(const struct history *history, uint64_t stack)
{
    vec_each (fiber, &history->fibers)
        if (vec_last(&fiber->frames)->stack == stack)
            return fiber;
    return NULL;
}

static const struct frame *find_call(const struct thread *thread, uint64_t stack)
{
    for (size_t i = thread->frames.count - 1; i; i--)
        if (thread->frames.items[i].stack == stack)
            return &thread->frames.items[i];
    return NULL;
}

static void drop(fibers_t *fibers, struct fiber *fiber)
{
    vec_free(&fiber->frames);
    fibers->count--;
    memmove(fiber, fiber + 1, (fibers->items + fibers->count - fiber) * sizeof *fiber);
}

static void put_aside(struct history *history, bool is_in_library)
{
    const struct thread *thread = history->thread;
    struct fiber *old = find_fiber(history, current_frame(history)->stack);
    /* A fiber's first function has no call of its own, and runs in the one that started it. */
    if (thread->frames.count == 1 ||
        (old && vec_last(&old->frames)->entered >= current_frame(history)->entered))
        return;
    if (old)
        drop(&history->fibers, old);
    if (history->fibers.items && history->fibers.count == MAX_FIBERS)
        drop(&history->fibers, history->fibers.items);
    struct fiber fiber = {.is_in_library = is_in_library};
    memcpy(fiber.registers, thread->registers, sizeof fiber.registers);
    vec_append(&fiber.frames, thread->frames.items, thread->frames.count);
    vec_append(&history->fibers, &fiber, 1);
}

static void resume(struct history *history, struct fiber *fiber)
{
    struct thread *thread = history->thread;
    vec_assign(&thread->frames, fiber->frames.items, fiber->frames.count);
    if (fiber->is_in_library) {
        memcpy(thread->registers, fiber->registers, sizeof fiber->registers);
        current_frame(history)->entered = history->steps; /* none of the steps since were its own */
    }
    drop(&history->fibers, fiber);
}

static void arrive(struct history *history, uint64_t stack)
{
    struct thread *thread = history->thread;
    struct fiber *fiber = find_fiber(history, stack);
    const struct frame *call = find_call(thread, stack);
    thread->is_switching = false;
    if (call && !(fiber && vec_last(&fiber->frames)->entered >= call->entered))
        return; /* an exception, or longjmp() within one stack */
    /* Unwinding after a gap finds the calls of one stack only. */
    history->windows.has_failed |= history->windows.gap != 0;
    if (fiber)
        return resume(history, fiber);
    /* A new stack. The calls that it hides are not over, so their variables stay. */
    while (thread->frames.count > 1 && stack >= current_frame(history)->stack)
        thread->frames.count--;
}

/* Whether the step gives the stack pointer a value that is not from the function's own frame. */
static bool loads_stack(const struct history *history, const struct effect *effect, uint64_t stack)
{
    const struct frame *frame = current_frame(history);
    struct operand source = effect->sources[0];
    value_id id = operand_is_general(source) ? history->thread->registers[source.reg] : 0;
    return effect->operation == OPERATION_COPY && operand_is_general(effect->target) &&
           effect->target.reg == REGISTER_STACK &&
           !(value_is(history, id, KIND(LOCAL)) && id >= frame->start) &&
           (history->thread->frames.count == 1 || stack < frame->lowest_stack ||
            stack >= frame->stack);
}

void fibers_before_call(struct history *history)
{
    if (history->thread->is_switching)
        arrive(history, history->thread->last.registers[REGISTER_STACK]);
}

void fibers_follow(struct history *history, const struct site *site, uint64_t stack)
{
    struct thread *thread = history->thread;
    bool is_plain = site->kind == INSTRUCTION_PLAIN, returns = site->kind == INSTRUCTION_STOP;
    bool leaps =
        magnitude((int64_t)(stack - thread->last.registers[REGISTER_STACK])) >= LEAP &&
        (is_plain ? loads_stack(history, &site->effect, stack) : returns || site->is_library_call);
    if (leaps && !returns)
        put_aside(history, !is_plain);
    thread->is_switching |= leaps;
    if (thread->is_switching &&
        (returns || site->is_library_call || site->kind == INSTRUCTION_INDIRECT_JUMP))
        arrive(history, stack);
}
