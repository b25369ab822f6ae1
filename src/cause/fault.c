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
            i + 1 != callee->other && (callee->target || callee->length || i > 1))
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
    if (effect->operation == OPERATION_COPY_BLOCK || effect->operation == OPERATION_FILL_BLOCK) {
        bool reads = effect->operation == OPERATION_COPY_BLOCK && crash->access == ACCESS_READ;
        return (struct fault){history_register(history, ARGUMENT_REGISTERS[reads], 8),
                              history_register(history, ARGUMENT_REGISTERS[3], 8)};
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

static void set_operand(const struct history *history, const struct site *site, uint8_t reg,
                        int64_t value, struct link *ret)
{
    ret->point.place = site_place(site);
    ret->point.reg = reg;
    ret->point.size = ret->size = 8;
    ret->value = value;
    ret->time = history->values.count;
    ret->kind = LINK_COMPUTED;
}

static void find_argument(const struct history *history, value_id id, struct link *ret)
{
    const struct thread *thread = history->thread;
    uint64_t bits = value_at(history, id)->bits;
    for (unsigned i = 0; id && !ret->size && i < ARGUMENT_COUNT; i++)
        if (thread->last.registers[ARGUMENT_REGISTERS[i]] == bits)
            set_operand(history, &history->sites.items[thread->last_site], ARGUMENT_REGISTERS[i],
                        (int64_t)bits, ret);
}

/* ASan's check of an access starts by shifting its address. */
static void find_checked_address(const struct history *history, uint64_t address, struct link *ret)
{
    enum { RECENT = 32 };
    size_t count = history->values.count;
    for (value_id id = count - 1; id && count - id < RECENT && !ret->size; id--) {
        const struct effect *effect = &site_of(history, id)->effect;
        if (effect->operation == OPERATION_SHIFT_RIGHT && operand_is_general(effect->sources[0]) &&
            value_is(history, id, KIND(COMPUTED)) &&
            value_at(history, value_at(history, id)->a)->bits == address)
            set_operand(history, site_of(history, id), effect->sources[0].reg, (int64_t)address,
                        ret);
    }
}

static void find_divisor(const struct history *history, const struct site *site, struct link *ret)
{
    struct operand divisor = site->effect.sources[0];
    if (!operand_is_general(divisor))
        return;
    set_operand(history, site, divisor.reg, 0, ret);
    ret->point.size = ret->size = divisor.size;
    ret->side = SIDE_NUMBER;
}

void fault_add_operands(struct finder *finder, const trail_t *pointer)
{
    const struct history *history = finder->history;
    const struct site *site = &history->sites.items[history->thread->last_site];
    const struct effect *effect = &site->effect;
    struct cause *cause = finder->cause;
    if (cause->flaw == FLAW_DIVISOR)
        return find_divisor(history, site, &cause->access);
    if (site->kind != INSTRUCTION_PLAIN && !(site->flags & CALLS_REPORT)) {
        find_argument(history, finder->fault.value, &cause->access);
        find_argument(history, finder->fault.length, &cause->length);
    } else {
        find_checked_address(history, value_at(history, finder->fault.value)->bits, &cause->access);
    }
    if (!cause->access.size && site->kind == INSTRUCTION_PLAIN && effect->size &&
        effect->base != NO_REGISTER && effect->index == NO_REGISTER && !effect_uses_shadow(effect))
        set_operand(history, site, effect->base,
                    (int64_t)history->thread->last.registers[effect->base], &cause->access);
    value_id object = *vec_last(pointer);
    struct point point = chain_point(history, object);
    if (value_is(history, object, KIND(LOCAL) | KIND(GLOBAL)) && point.reg != NO_REGISTER) {
        set_operand(history, site_of(history, object), point.reg,
                    (int64_t)value_at(history, object)->bits, &cause->object);
        cause->object.point.is_after = point.is_after;
        cause->object.time = object;
        cause->offset = (int64_t)finder->fault.address - cause->object.value;
    }
}
