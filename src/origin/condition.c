/* The program stopped itself. Where it did says little: compilers merge a function's calls to
 * abort(), and a project may send every failure through one routine. What counts is the test that
 * failed, and on whose behalf. */
#include "base/hash.h"
#include "base/text.h"
#include "origin/finder.h"

/* The call, of the frame that the moment is in, which led to the crash. */
static const struct instruction *fatal_call(struct finder *finder, size_t age)
{
    while (age && !moment_at(finder, age)->opens_frame)
        age--;
    return moment_at(finder, age)->step.instruction;
}

static bool ends_program(const struct code *code, const struct instruction *instruction,
                         const struct instruction *fatal)
{
    static const char *const names[] = {"abort", "exit", "_exit", "_Exit", NULL};
    if (instruction == fatal)
        return true;
    if (instruction->kind == INSTRUCTION_CALL && instruction->target == fatal->target)
        return true;
    return instruction_is_call(instruction) &&
           text_starts_any(code_callee_name(code, instruction) ?: "", names);
}

/* Whether the program would have stopped whichever way the branch had gone. */
static bool is_doomed(struct finder *finder, size_t decision)
{
    enum { MAX_INSTRUCTIONS = 512 };
    const struct step *step = &moment_at(finder, decision)->step;
    const struct code *code = step->module->code;
    const struct instruction *fatal = fatal_call(finder, decision);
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

/* The age of the last branch that could have saved the run, or 0. */
static size_t find_failed_test(struct finder *finder)
{
    size_t decision = 0;
    do
        decision = blame_last_decision(&finder->blame, 1, decision);
    while (decision && is_doomed(finder, decision));
    return decision;
}

/* The age of the comparison that a branch went by, or 0. */
static size_t find_comparison(struct finder *finder, size_t decision)
{
    enum { MAX_DISTANCE = 8 };
    const struct moment *moment;
    for (size_t age = decision + 1;
         age < decision + MAX_DISTANCE && (moment = moment_at(finder, age)); age++)
        if (moment->effect->operation == OPERATION_COMPARE)
            return age;
    return 0;
}

static void follow_operands(struct finder *finder, size_t comparison)
{
    struct origin *origin = finder->origin;
    const struct moment *test = moment_at(finder, comparison);
    const struct operand *operands = test->effect->sources;
    for (size_t i = 0; i < 2; i++) {
        if (!operand_is_variable(operands[i]))
            continue;
        AUTO_VEC trail_t trail = {0};
        trail_follow(&finder->blame.history, comparison, trail_operand(test, operands[i], 0),
                     TRAIL_NUMBER, &trail);
        origin->depth = MAX(origin->depth, intake_depth(finder, &trail));
        add_waypoints(finder, &trail, trail_find(&trail, INTAKES));
        /* Against a constant, it is plain which side is wrong. */
        const struct hop *store = trail_find(&trail, HOP(STORE));
        if (store && !operand_is_variable(operands[!i]))
            origin->producer = blame_position(&finder->blame, store->age);
    }
}

void examine_condition(struct finder *finder)
{
    struct origin *origin = finder->origin;
    size_t decision = find_failed_test(finder);
    origin->flaw = FLAW_CONDITION;
    if (!decision)
        return;
    /* By its line, since one test may take several branches. */
    const struct source_frame *frame =
        program_own_frame(finder->blame.program, place_at(finder, decision));
    origin->source = frame ? hash_text((uint64_t)frame->line ?: frame->id, frame->function) : 0;
    /* A test at the very start of a function is a precondition, which its caller has broken. */
    unsigned tester = blame_depth(&finder->blame, decision);
    size_t earlier = blame_last_decision(&finder->blame, tester, decision),
           comparison = find_comparison(finder, decision);
    origin->depth = tester + (earlier && blame_depth(&finder->blame, earlier) > tester);
    add_waypoint(finder, WAYPOINT_TESTED, decision);
    if (comparison)
        follow_operands(finder, comparison);
}
