#include "origin/finder.h"

static bool tests_for_null(const struct moment *moment)
{
    struct operand operand = moment->effect->sources[0];
    return moment->effect->operation == OPERATION_COMPARE && operand.size == 8 &&
           (operand.kind == OPERAND_MEMORY ||
            (operand.reg < FIRST_VECTOR && !moment->step.registers[operand.reg]));
}

/* Calls, in the frames of the crash's stack, that returned 0 with no test of it since. */
void find_unchecked(struct finder *finder)
{
    size_t count = 0;
    bool tested = false;
    const struct moment *moment;
    for (size_t age = 1;
         age < NEARBY_HISTORY && count < ORIGIN_UNCHECKED && (moment = moment_at(finder, age));
         age++) {
        const struct moment *next = moment_at(finder, age - 1);
        tested = !moment->opens_frame && (tested || (!moment->is_nested && tests_for_null(moment)));
        bool returns_zero = moment->returns && !next->is_nested && !next->step.registers[RAX];
        size_t call = returns_zero && !tested && moment->level
                          ? history_anchor(&finder->blame.history, age)
                          : 0;
        if (call)
            finder->origin->unchecked[count++] = blame_position_in_caller(&finder->blame, call);
    }
}

/* A length that has wrapped around shows in the loop conditions that it defeats. */
void find_wrapped(struct finder *finder)
{
    enum { TESTS = 4 };
    const struct moment *moment;
    for (size_t age = 1, tests = 0;
         tests < TESTS && age < NEARBY_HISTORY && (moment = moment_at(finder, age)); age++) {
        const struct effect *effect = moment->effect;
        if (moment->is_nested || effect->operation != OPERATION_COMPARE ||
            effect->sources[0].size < 4 ||
            blame_depth(&finder->blame, age) != finder->origin->depth)
            continue;
        tests++;
        if ((int64_t)trail_operand(moment, effect->sources[0], 0).value < 0) {
            finder->origin->wrapped = moment_place(moment);
            return;
        }
    }
}
