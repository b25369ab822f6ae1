/* The program stopped itself. Where it did says little: compilers merge a function's calls to
 * abort(), and a project may send every failure through one routine. What counts is the test that
 * failed, and on whose behalf. */
#include "cause/finder.h"

bool condition_is_exit(const char *name)
{
    static const char *const names[] = {"abort", "exit", "_exit", "_Exit", "quick_exit"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static bool ends_program(const struct code *code, const struct instruction *instruction,
                         const struct instruction *fatal)
{
    if (instruction == fatal ||
        (instruction->kind == INSTRUCTION_CALL && instruction->target == fatal->target))
        return true;
    return instruction_is_call(instruction) &&
           condition_is_exit(code_callee_name(code, instruction) ?: "");
}

/* Whether the program would have stopped whichever way the branch had gone. */
static bool is_doomed(const struct history *history, value_id test)
{
    enum { MAX_INSTRUCTIONS = 512 };
    const struct thread *thread = history->thread;
    const struct step *step = &site_of(history, test)->step;
    const struct code *code = step->module->code;
    size_t next = blame_frame(history, test) + 1;
    const struct instruction *fatal =
        history->sites
            .items[next < thread->frames.count ? thread->frames.items[next].call
                                               : thread->last_site]
            .step.instruction;
    AUTO(map_free) struct map seen = {0};
    AUTO_VEC u32s_t pending = {0};
    vec_push(&pending, step->instruction->address);
    while (pending.count) {
        const struct instruction *at = code_find(code, pending.items[--pending.count]);
        if (!at || seen.count > MAX_INSTRUCTIONS)
            return false;
        if (!map_add(&seen, at->address) || ends_program(code, at, fatal) ||
            at->flags & CALLS_REPORT)
            continue;
        if (instruction_is_branch(at) || at->kind == INSTRUCTION_JUMP)
            vec_push(&pending, at->target);
        else if (instruction_ends_path(at))
            return false;
        if (at->kind != INSTRUCTION_JUMP)
            vec_push(&pending, at->address + at->length);
    }
    return true;
}

static void follow_operand(struct finder *finder, value_id operand, bool is_alone, uint8_t user)
{
    const struct history *history = finder->history;
    AUTO_VEC trail_t trail = {0};
    trail_follow(history, operand, TRAIL_NUMBER, &trail);
    if (!operand)
        return;
    chain_add(finder, operand, SIDE_NUMBER, user);
    /* Against a constant, it is plain which side is wrong. */
    if (is_alone) {
        chain_blame_intake(finder, &trail, TRAIL_NUMBER, !value_at(history, operand)->bits);
        if (trail_find(history, &trail, KIND(STORE)))
            chain_find_producer(finder, &trail);
    } else {
        unsigned depth =
            MIN(blame_depth(history, trail_intake(history, &trail)), blame_boundary(history));
        finder->cause->depth = MAX(finder->cause->depth, depth);
    }
}

void condition_examine(struct finder *finder)
{
    const struct history *history = finder->history;
    struct cause *cause = finder->cause;
    const trail_t *tests = &finder->tests;
    cause->flaw = FLAW_CONDITION;
    size_t failed = 0;
    while (failed < tests->count && is_doomed(history, tests->items[failed]))
        failed++;
    if (failed == tests->count)
        return;
    value_id test = tests->items[failed];
    cause->test = cause->arrival = value_place(history, test);
    cause->arrivals = site_of(history, test)->count;
    /* A test at the very start of a function is a precondition, which its caller has broken. */
    unsigned tester = blame_depth(history, test);
    trail_t earlier = {tests->items + failed + 1, tests->count - failed - 1};
    cause->depth =
        MAX(tester, MIN(tester + (earlier.count && !blame_last_test(history, &earlier, tester)),
                        blame_boundary(history)));
    uint8_t user = chain_add_link(finder, test, LINK_TESTED, SIDE_NUMBER, NO_LINK);
    const struct value *operands = value_at(history, test);
    follow_operand(finder, operands->a, !operands->b || operands->a == operands->b, user);
    follow_operand(finder, operands->a == operands->b ? 0 : operands->b, false, user);
    oracle_examine(finder, test);
}
