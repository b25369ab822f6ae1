/* Finds the operands of the instruction that crashed. */
#include "history/recorder.h"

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

/* Any argument of a function like sprintf() may be a string that it reads. */
static bool reads_any(const struct library_function *callee, const struct crash *crash)
{
    return callee && callee->kind == LIBRARY_FORMAT && crash->access == ACCESS_READ;
}

/* The argument that points nearest below the fault. Where the processor gave no address, or that
 * of shadow memory, it is one that no mapping could hold. */
static unsigned faulting_argument(const struct history *history,
                                  const struct library_function *callee, const struct crash *crash)
{
    const uint64_t *registers = history->thread->last.registers;
    callee = reads_any(callee, crash) ? NULL : callee;
    if (callee && (callee->kind == LIBRARY_FILL ||
                   (callee->target && crash_is(crash, "negative-size-param"))))
        return callee->target - 1;
    unsigned best = 0;
    uint64_t nearest = UINT64_MAX;
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++) {
        uint64_t value = registers[ARGUMENT_REGISTERS[i]], distance = crash->address - value;
        if (callee && i + 1 != callee->target && i + 1 != callee->source &&
            i + 1 != callee->other && (callee->target || callee->length || i > 1))
            continue;
        if (crash->signal && distance >> 32 && !slice_is_pointer(history_whole(history), value) &&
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
    if (reads_any(callee, crash))
        return fault;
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
         !slice_is_pointer(history_whole(history), registers[first.reg])))
        return (struct fault){history_operand(history, first)};
    if (is_indirect && first.kind == OPERAND_MEMORY && crash->signal) {
        uint64_t address = effect_address(effect, registers, site->step.bias);
        bool is_readable =
            address != crash->address && slice_is_pointer(history_whole(history), address);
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

static struct operand_place place_operand(const struct site *site, uint8_t reg, uint64_t value)
{
    return (struct operand_place){{site->place, .reg = reg, .size = sizeof value}, (int64_t)value};
}

static struct operand_place find_argument(const struct history *history, value_id id)
{
    const struct thread *thread = history->thread;
    uint64_t bits = value_at(history, id)->bits;
    for (unsigned i = 0; id && i < ARGUMENT_COUNT; i++)
        if (thread->last.registers[ARGUMENT_REGISTERS[i]] == bits)
            return place_operand(&history->sites.items[thread->last_site], ARGUMENT_REGISTERS[i],
                                 bits);
    return (struct operand_place){0};
}

/* ASan's check of an access starts by shifting its address. */
static struct operand_place find_checked_address(const struct history *history, uint64_t address)
{
    enum { RECENT = 32 };
    size_t count = history->values.count;
    for (value_id id = count - 1; id && count - id < RECENT; id--) {
        const struct effect *effect = &site_of(history, id)->effect;
        if (effect->operation == OPERATION_SHIFT_RIGHT && operand_is_general(effect->sources[0]) &&
            value_is(history, id, KIND(COMPUTED)) &&
            value_at(history, value_at(history, id)->a)->bits == address)
            return place_operand(site_of(history, id), effect->sources[0].reg, address);
    }
    return (struct operand_place){0};
}

static struct operand_place place_divisor(const struct site *site)
{
    struct operand divisor = site->effect.sources[0];
    struct operand_place found = place_operand(site, divisor.reg, 0);
    found.point.size = divisor.size;
    return operand_is_general(divisor) ? found : (struct operand_place){0};
}

static void place_operands(const struct history *history, struct fault *fault)
{
    const struct site *site = &history->sites.items[history->thread->last_site];
    const struct effect *effect = &site->effect;
    if (site->kind != INSTRUCTION_PLAIN && !(site->flags & CALLS_REPORT)) {
        fault->value_place = find_argument(history, fault->value);
        fault->length_place = find_argument(history, fault->length);
    } else {
        fault->value_place = find_checked_address(history, value_at(history, fault->value)->bits);
    }
    if (!fault->value_place.point.place && site->kind == INSTRUCTION_PLAIN && effect->size &&
        effect->base != NO_REGISTER && effect->index == NO_REGISTER && !effect_uses_shadow(effect))
        fault->value_place =
            place_operand(site, effect->base, history->thread->last.registers[effect->base]);
}

struct fault fault_find(struct history *history, const struct crash *crash)
{
    enum { NEAR = 1 << 30 };
    struct fault fault = find_operands(history, crash);
    uint64_t pointer = value_at(history, fault.value)->bits;
    fault.address = crash->address - pointer < NEAR ? crash->address : pointer;
    const struct object *object =
        object_at(&history->strays, value_at(history, fault.value)->object);
    if (object)
        fault.object = (struct range){object->start, object->start + object->size};
    if (crash_is(crash, KIND_DIVISION))
        fault.value_place = place_divisor(&history->sites.items[history->thread->last_site]);
    else if (fault.value)
        place_operands(history, &fault);
    return fault;
}
