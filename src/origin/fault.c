#include "origin/fault.h"

#include "base/text.h"

static const char *callee(const struct moment *moment)
{
    return code_callee_name(moment->step.module->code, moment->step.instruction) ?: "";
}

/* The argument that points nearest below the fault. Where the processor gave no address, the
 * pointer is one that no mapping could hold. */
static uint8_t faulting_argument(const struct moment *moment, const struct crash *crash)
{
    static const uint8_t arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
    const uint64_t *registers = moment->step.registers;
    if (moment->step.instruction->flags & CALLS_REPORT || crash_is(crash, "bad-free") ||
        crash_is(crash, "double-free"))
        return RDI;
    uint8_t best = RDI;
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        uint64_t value = registers[arguments[i]];
        if (crash->access == ACCESS_UNKNOWN && !crash->address && value >> 47)
            return arguments[i];
        if (crash->address - value < crash->address - registers[best])
            best = arguments[i];
    }
    return best;
}

static void find_in_call(struct history *history, const struct crash *crash, struct fault *ret)
{
    static const char *const sized[] = {"memcpy", "memmove", "memset", "memcmp",
                                        "bcmp",   "strncpy", "memchr"};
    const struct moment *moment = history_at(history, 0);
    trail_follow(history, 0, trail_register(moment, faulting_argument(moment, crash), 8),
                 TRAIL_POINTER, &ret->value);
    for (size_t i = 0; i < COUNT_OF(sized); i++)
        ret->has_length |= strstr(callee(moment), sized[i]) != NULL;
    struct holder length = trail_register(moment, RDX, 8);
    ret->length = (struct hop){HOP_OFFSET, 0, crash->address, (int64_t)length.value, length};
}

void fault_find(struct history *history, const struct crash *crash, struct fault *ret)
{
    *ret = (struct fault){0};
    const struct moment *moment = history_at(history, 0);
    const struct effect *effect = moment->effect;
    const struct instruction *instruction = moment->step.instruction;
    bool is_indirect = instruction->kind == INSTRUCTION_INDIRECT_CALL && !instruction->rip_offset;
    if (effect->operation == OPERATION_DIVIDE)
        trail_follow(history, 0, trail_operand(moment, effect->sources[0], 0), TRAIL_NUMBER,
                     &ret->value);
    else if (is_indirect && effect->sources[0].kind == OPERAND_REGISTER &&
             !trail_is_pointer(moment,
                               moment->step.registers[effect->sources[0].reg % FIRST_VECTOR]))
        trail_follow(history, 0, trail_operand(moment, effect->sources[0], 0), TRAIL_POINTER,
                     &ret->value);
    else if ((instruction_is_call(instruction) && !(is_indirect && effect->base != RSP)) ||
             instruction->kind == INSTRUCTION_JUMP)
        find_in_call(history, crash, ret);
    else if (effect->size)
        trail_follow_address(history, 0, &ret->value);
}

size_t fault_find_free(struct history *history, uint64_t address)
{
    enum { MAX_INTERIOR = 1 << 16 };
    static const char *const names[] = {
        "free", "cfree", "realloc", "_Zdl", "_Zda", "__interceptor_free", NULL};
    size_t best = 0;
    uint64_t nearest = MAX_INTERIOR;
    const struct moment *moment;
    for (size_t age = 1; nearest && (moment = history_at(history, age)); age++) {
        uint64_t distance = address - moment->step.registers[RDI];
        if (distance < nearest && history_is_untraced_call(history, age) &&
            text_starts_any(callee(moment), names)) {
            nearest = distance;
            best = age;
        }
    }
    return best;
}
