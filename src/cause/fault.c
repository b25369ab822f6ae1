#include "cause/finder.h"

/* ASan's check shifts the address to find its shadow, and that may be what faults. */
static value_id unwrap_shadow(const struct history *history, value_id id, bool uses_shadow)
{
    if (value_is(history, id, KIND(SUM)) && effect_uses_shadow(&site_of(history, id)->effect)) {
        uses_shadow = true;
        id = value_at(history, id)->a;
    }
    bool is_shift = value_is(history, id, KIND(COMPUTED)) &&
                    site_of(history, id)->effect.operation == OPERATION_SHIFT_RIGHT;
    return uses_shadow && is_shift ? value_at(history, id)->a : id;
}

/* The argument that points nearest below the fault. Where the processor gave no address, or that
 * of shadow memory, it is one that no mapping could hold. */
static unsigned faulting_argument(const struct history *history,
                                  const struct library_function *callee, const struct crash *crash)
{
    const uint64_t *registers = history->thread->last.registers;
    unsigned best = 0;
    uint64_t nearest = UINT64_MAX;
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++) {
        uint64_t value = registers[ARGUMENT_REGISTERS[i]], distance = crash->address - value;
        if (callee && i + 1 != callee->target && i + 1 != callee->source &&
            (callee->target || callee->length || i > 1))
            continue;
        if (crash->signal && distance >> 32 && !trail_is_pointer(history, value) &&
            (callee || value >> 32))
            distance = 1UL << 32;
        if (distance < nearest) {
            nearest = distance;
            best = i;
        }
    }
    return best;
}

static struct fault find_in_call(struct history *history, const struct site *site,
                                 const struct crash *crash)
{
    const struct library_function *callee = site->callee;
    unsigned argument = site->flags & CALLS_REPORT ? 0 : faulting_argument(history, callee, crash);
    struct fault fault = {history_register(history, ARGUMENT_REGISTERS[argument], 8)};
    const uint64_t *registers = history->thread->last.registers;
    if (callee && (callee->length || callee->count) &&
        (callee->kind > LIBRARY_FREE || callee->kind == LIBRARY_OTHER)) {
        uint8_t length = ARGUMENT_REGISTERS[(callee->length ?: callee->count) - 1],
                count = ARGUMENT_REGISTERS[(callee->count ?: callee->length) - 1];
        fault.length =
            history_register(history, registers[count] > registers[length] ? count : length, 8);
    }
    return fault;
}

static struct fault find_operands(struct history *history, const struct crash *crash)
{
    const struct site *site = &history->sites.items[history->thread->last_site];
    const struct effect *effect = &site->effect;
    const uint64_t *registers = history->thread->last.registers;
    bool is_indirect =
        (site->kind == INSTRUCTION_INDIRECT_CALL || site->kind == INSTRUCTION_INDIRECT_JUMP) &&
        !site->step.instruction->rip_offset && !site->callee;
    struct operand first = effect->sources[0];
    if (crash_is(crash, KIND_DIVISION))
        return (struct fault){history_operand(history, first)};
    if (is_indirect && operand_is_general(first) &&
        (registers[first.reg] == crash->address ||
         !trail_is_pointer(history, registers[first.reg])))
        return (struct fault){history_operand(history, first)};
    if (is_indirect && first.kind == OPERAND_MEMORY && crash->signal) {
        uint64_t address = effect_address(effect, registers, site->step.bias);
        bool is_readable = address != crash->address && trail_is_pointer(history, address);
        return (struct fault){is_readable ? history_operand(history, first)
                                          : history_address(history)};
    }
    if (site->kind != INSTRUCTION_PLAIN)
        return site->kind == INSTRUCTION_STOP ? (struct fault){0}
                                              : find_in_call(history, site, crash);
    return (struct fault){
        effect->size ? unwrap_shadow(history, history_address(history), effect_uses_shadow(effect))
                     : 0};
}

struct fault fault_find(struct history *history, const struct crash *crash)
{
    enum { NEAR = 1 << 30 };
    struct fault fault = find_operands(history, crash);
    uint64_t pointer = value_at(history, fault.value)->bits;
    fault.address = crash->address - pointer < NEAR ? crash->address : pointer;
    return fault;
}
