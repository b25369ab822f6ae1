#include "origin/trail.h"

#include "base/text.h"

enum { MAX_HOPS = 4096, NEARBY_STEPS = 64, MAX_DISPLACEMENT = 1 << 20 };

struct walk {
    struct history *history;
    trail_t *trail;
    struct holder holder;
    size_t age;      /* of the moment under examination */
    size_t load_age; /* of the load that led into memory */
    bool is_local;   /* that load was of a local variable */
    size_t lent_age; /* of the last call before that load which was given the address, or 0 */
    enum trail_type type;
};

static int64_t as_signed(uint64_t value, unsigned size)
{
    unsigned unused = size && size < 8 ? 64 - 8 * size : 0;
    return (int64_t)(value << unused) >> unused;
}

/* Linux maps programs, heaps and stacks high, except a fixed executable and its heap. */
bool trail_is_pointer(const struct moment *moment, uint64_t value)
{
    struct range extent = moment->step.module->image->extent;
    bool is_low = !moment->step.bias && value >= extent.start && value < extent.end + (1UL << 30);
    return is_low || (value >= 0x500000000000 && value < 0x800000000000);
}

struct holder trail_register(const struct moment *moment, uint8_t reg, uint8_t size)
{
    uint64_t value = reg < FIRST_VECTOR ? moment->step.registers[reg] : 0;
    return (struct holder){
        reg, 0, size < 4 ? value & ~(~0UL << 8 * size) : (uint64_t)as_signed(value, size)};
}

static struct hop *add_hop(struct walk *walk, enum hop_kind kind, size_t age)
{
    /* A loop's steps count as one, or a long loop would use up the trail. */
    if (kind != HOP_STEP || !walk->trail->count || vec_last(walk->trail)->kind != HOP_STEP)
        vec_push(walk->trail, {kind, age, walk->holder.value});
    return vec_last(walk->trail);
}

static bool end_with(struct walk *walk, enum hop_kind kind)
{
    add_hop(walk, kind, walk->age);
    return false;
}

static bool is_local_variable(const struct moment *moment)
{
    const struct effect *effect = moment->effect;
    uint64_t above_stack =
        effect_address(effect, &moment->step) - moment->step.registers[RSP] + 128;
    /* As a frame pointer rbp has the locals below it. clang bases a realigned frame on rbx. */
    const uint64_t *registers = moment->step.registers;
    bool in_frame = effect->base == RSP || (effect->base == RBP && effect->displacement < 0) ||
                    (effect->base == RBX && registers[RBX] < registers[RBP] &&
                     registers[RBP] - registers[RSP] < MAX_DISPLACEMENT);
    return in_frame && effect->index == NO_REGISTER && above_stack < MAX_DISPLACEMENT;
}

struct holder trail_operand(const struct moment *moment, struct operand operand, uint64_t value)
{
    if (operand.kind == OPERAND_REGISTER)
        return trail_register(moment, operand.reg, operand.size);
    return (struct holder){NO_REGISTER, effect_address(moment->effect, &moment->step), value};
}

static bool move_to(struct walk *walk, const struct moment *moment, struct holder holder)
{
    walk->holder = holder;
    if (holder.reg == RSP ||
        (holder.reg == RBP && holder.value - moment->step.registers[RSP] < MAX_DISPLACEMENT))
        return end_with(walk, HOP_OBJECT);
    if (holder.reg == NO_REGISTER) {
        walk->load_age = walk->age;
        walk->is_local = is_local_variable(moment);
        walk->lent_age = 0;
        if (!walk->is_local)
            add_hop(walk, HOP_LOAD, walk->age);
    }
    return true;
}

/* Whether the register was last written with fewer than 64 bits, as a pointer never is. */
static bool holds_narrow_value(struct walk *walk, struct holder holder)
{
    const struct moment *moment;
    for (size_t age = walk->age + 1; holder.reg < FIRST_VECTOR && age < walk->age + NEARBY_STEPS &&
                                     (moment = history_at(walk->history, age));
         age++) {
        const struct effect *effect = moment->effect;
        if (!(effect->written >> holder.reg & 1))
            continue;
        if (effect->target.size < 8 || effect->operation == OPERATION_SHIFT)
            return true;
        if (effect->operation != OPERATION_COPY || effect->sources[0].kind != OPERAND_REGISTER ||
            effect->sources[0].size < 8)
            return effect->operation == OPERATION_COPY && effect->sources[0].size < 8;
        holder.reg = effect->sources[0].reg;
    }
    return false;
}

/* How much an addend looks like the pointer of its sum: valid, wild, NULL, or not at all. */
static int pointer_likeness(struct walk *walk, const struct moment *moment, struct holder holder)
{
    if (trail_is_pointer(moment, holder.value))
        return 4;
    if (holds_narrow_value(walk, holder))
        return 0;
    return magnitude((int64_t)holder.value) >> 32 ? 2 : holder.value ? 1 : 3;
}

/* a + b * scale */
static bool follow_sum(struct walk *walk, const struct moment *moment, struct holder a,
                       struct holder b, int64_t scale)
{
    if (walk->type == TRAIL_POINTER) {
        bool swaps =
            scale == 1 && pointer_likeness(walk, moment, b) > pointer_likeness(walk, moment, a);
        struct hop *hop = add_hop(walk, HOP_OFFSET, walk->age);
        hop->offset = swaps ? a : b;
        hop->amount = (int64_t)(hop->offset.value * scale);
        return move_to(walk, moment, swaps ? b : a);
    }
    add_hop(walk, HOP_COMPUTE, walk->age);
    bool first_is_larger = magnitude((int64_t)a.value) >= magnitude((int64_t)(b.value * scale));
    return move_to(walk, moment, first_is_larger || trail_is_pointer(moment, a.value) ? a : b);
}

static bool follow_address(struct walk *walk, const struct moment *moment, uint8_t size)
{
    const struct effect *effect = moment->effect;
    bool has_base = effect->base != NO_REGISTER, has_index = effect->index != NO_REGISTER;
    if (!has_base && !has_index)
        return end_with(walk, effect->is_relative ? HOP_OBJECT : HOP_CONSTANT);
    if (has_base && has_index && effect->base != effect->index)
        return follow_sum(walk, moment, trail_register(moment, effect->base, size),
                          trail_register(moment, effect->index, size), effect->scale);
    struct holder holder = trail_register(moment, has_base ? effect->base : effect->index, size);
    if (trail_is_pointer(moment, effect->displacement)) { /* a fixed executable's global array */
        struct hop *hop = add_hop(walk, HOP_OFFSET, walk->age);
        hop->amount = (int64_t)(holder.value * MAX(effect->scale, 1));
        hop->offset = holder;
        return end_with(walk, HOP_OBJECT);
    }
    if (has_index)
        add_hop(walk, HOP_COMPUTE, walk->age);
    else if (effect->displacement)
        add_hop(walk, HOP_STEP, walk->age)->amount = effect->displacement;
    return move_to(walk, moment, holder);
}

static bool follow_copy(struct walk *walk, const struct moment *moment, struct operand source)
{
    if (!operand_is_variable(source))
        return end_with(walk,
                        trail_is_pointer(moment, walk->holder.value) ? HOP_OBJECT : HOP_CONSTANT);
    /* A vector carries the value among others, at some distance from its start. */
    const struct effect *effect = moment->effect;
    uint64_t distance =
        walk->holder.address -
        (effect->target.kind == OPERAND_MEMORY ? effect_address(effect, &moment->step) : 0);
    struct holder holder = trail_operand(moment, source, walk->holder.value);
    if (holder.reg >= FIRST_VECTOR) {
        holder.address += distance < source.size ? distance : 0;
        holder.value = walk->holder.value;
    }
    return move_to(walk, moment, holder);
}

static bool follow_addition(struct walk *walk, const struct moment *moment)
{
    const struct operand *sources = moment->effect->sources;
    int64_t sign = moment->effect->operation == OPERATION_ADD ? 1 : -1;
    uint64_t result = walk->holder.value;
    struct holder a = trail_operand(moment, sources[0], result);
    if (!operand_is_variable(sources[1])) {
        add_hop(walk, HOP_STEP, walk->age)->amount = (int64_t)(result - a.value);
        return move_to(walk, moment, a);
    }
    struct holder b =
        trail_operand(moment, sources[1], as_signed((result - a.value) * sign, sources[1].size));
    if (sources[0].kind == OPERAND_MEMORY)
        a.value = as_signed(result - b.value * sign, sources[0].size);
    return follow_sum(walk, moment, a, b, sign);
}

static bool is_mask(uint64_t value)
{
    return value && !(value & (value + 1));
}

/* Picks the operand that made the result what it is: the one that a mask is applied to, the zero
 * in a zero, or else the larger. */
static bool follow_arithmetic(struct walk *walk, const struct moment *moment)
{
    const struct effect *effect = moment->effect;
    if (!operand_is_variable(effect->sources[0]) || walk->holder.reg - FIRST_VECTOR + 0U < 32)
        return end_with(walk, operand_is_variable(effect->sources[0]) ? HOP_COMPUTE : HOP_CONSTANT);
    uint64_t result = walk->holder.value;
    struct holder a = trail_operand(moment, effect->sources[0], result);
    /* ASan's check shifts the address to find its shadow, and may be what faults. */
    if (walk->type == TRAIL_NUMBER || effect->operation != OPERATION_SHIFT ||
        result != a.value >> 3)
        add_hop(walk, HOP_COMPUTE, walk->age);
    if (!operand_is_variable(effect->sources[1]) || effect->operation == OPERATION_SHIFT)
        return move_to(walk, moment, a);
    struct holder b = trail_operand(moment, effect->sources[1], result);
    bool first_is_larger = magnitude((int64_t)a.value) >= magnitude((int64_t)b.value);
    bool takes_first =
        effect->operation != OPERATION_DIVIDE && (result ? first_is_larger : !a.value);
    if (effect->operation == OPERATION_OTHER && is_mask(a.value) != is_mask(b.value))
        takes_first = is_mask(b.value);
    return move_to(walk, moment, takes_first ? a : b);
}

/* Steps through the instruction that wrote the value. Returns false where the trail ends. */
static bool follow_definition(struct walk *walk, const struct moment *moment)
{
    const struct effect *effect = moment->effect;
    if (walk->holder.reg == NO_REGISTER && !(walk->is_local && is_local_variable(moment)))
        add_hop(walk, HOP_STORE, walk->age);
    switch (effect->operation) {
    case OPERATION_COPY:
        return follow_copy(walk, moment, effect->sources[0]);
    case OPERATION_SELECT: {
        bool kept = (uint32_t)trail_operand(moment, effect->sources[0], 0).value ==
                    (uint32_t)walk->holder.value;
        return follow_copy(walk, moment, effect->sources[!kept]);
    }
    case OPERATION_ADDRESS:
        return follow_address(walk, moment, effect->target.size);
    case OPERATION_ADD:
    case OPERATION_SUBTRACT:
        return follow_addition(walk, moment);
    default:
        return follow_arithmetic(walk, moment);
    }
}

/* Untraced code may have written the memory since, so a stored value must also match. */
static bool stored_other_value(const struct walk *walk, const struct moment *moment)
{
    const struct effect *effect = moment->effect;
    struct operand source = effect->sources[0];
    return effect->operation == OPERATION_COPY && source.kind == OPERAND_REGISTER &&
           source.reg < FIRST_VECTOR &&
           effect_address(effect, &moment->step) == walk->holder.address &&
           history_at(walk->history, walk->load_age)->effect->operation == OPERATION_COPY &&
           (uint8_t)moment->step.registers[source.reg] != (uint8_t)walk->holder.value;
}

/* memcpy() and memset() are part of many a trail. Returns false where the trail ends. */
static bool follow_memory_call(struct walk *walk, const struct moment *moment)
{
    const uint64_t *registers = moment->step.registers;
    uint64_t distance = walk->holder.address - registers[RDI];
    if (distance >= registers[RDX] || !history_is_untraced_call(walk->history, walk->age))
        return true;
    const char *name = code_callee_name(moment->step.module->code, moment->step.instruction) ?: "";
    bool copies = strstr(name, "memcpy") || strstr(name, "memmove");
    if (!copies && !strstr(name, "memset"))
        return true;
    add_hop(walk, HOP_STORE, walk->age);
    walk->holder.address = registers[RSI] + distance;
    walk->is_local = false;
    return copies || end_with(walk, HOP_CONSTANT);
}

/* At a call, while the store to a place on the stack is being looked for. */
static bool follow_stack_call(struct walk *walk, const struct moment *moment)
{
    static const uint8_t arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
    const uint64_t *registers = moment->step.registers;
    uint64_t address = walk->holder.address, depth = registers[RSP] - address;
    const struct moment *load = history_at(walk->history, walk->load_age);
    if (address < load->step.registers[RSP] || load->is_nested ||
        moment->level > load->level + moment->opens_frame)
        return true;
    if (moment->opens_frame && address < registers[RSP]) { /* the variable's frame starts here */
        bool is_library = walk->lent_age && history_is_untraced_call(walk->history, walk->lent_age);
        struct hop *hop =
            add_hop(walk, is_library ? HOP_LIBRARY : HOP_UNSET, walk->lent_age ?: walk->age);
        hop->amount = (int64_t)depth;
        return false;
    }
    bool is_plain_call = !moment->is_nested && !moment->opens_frame &&
                         !(moment->step.instruction->flags & CALLS_RUNTIME);
    for (size_t i = 0; i < COUNT_OF(arguments) && is_plain_call && !walk->lent_age; i++)
        if (registers[arguments[i]] == address)
            walk->lent_age = walk->age;
    return true;
}

static bool examine_for_memory(struct walk *walk, const struct moment *moment)
{
    const struct effect *effect = moment->effect;
    bool is_call = instruction_is_call(moment->step.instruction);
    if (is_call && !follow_stack_call(walk, moment))
        return false;
    if (is_call && !moment->opens_frame)
        return follow_memory_call(walk, moment);
    if (!effect->writes_memory ||
        walk->holder.address - effect_address(effect, &moment->step) >= effect->size)
        return true;
    if (is_call || stored_other_value(walk, moment)) {
        add_hop(walk, HOP_UNWRITTEN, walk->load_age);
        return false;
    }
    return follow_definition(walk, moment);
}

static bool examine_for_register(struct walk *walk, const struct moment *moment)
{
    uint8_t reg = walk->holder.reg;
    if (reg == RAX && history_is_untraced_call(walk->history, walk->age))
        return end_with(walk, HOP_LIBRARY);
    if (reg == RAX && moment->returns)
        add_hop(walk, HOP_RETURN, history_caller(walk->history, walk->age) ?: walk->age);
    else if (moment->opens_frame)
        add_hop(walk, HOP_ARGUMENT, walk->age);
    return !(moment->effect->written >> reg & 1) || follow_definition(walk, moment);
}

static void walk_back(struct walk *walk)
{
    for (const struct moment *moment;
         walk->trail->count < MAX_HOPS && (moment = history_at(walk->history, ++walk->age));)
        if (!(walk->holder.reg == NO_REGISTER ? examine_for_memory : examine_for_register)(walk,
                                                                                           moment))
            return;
    if (walk->holder.reg == NO_REGISTER)
        add_hop(walk, HOP_UNWRITTEN, walk->load_age);
}

void trail_follow(struct history *history, size_t age, struct holder holder, enum trail_type type,
                  trail_t *ret)
{
    struct walk walk = {history, ret, holder, age, .type = type};
    if (move_to(&walk, history_at(history, age), holder))
        walk_back(&walk);
}

void trail_follow_address(struct history *history, size_t age, trail_t *ret)
{
    const struct moment *moment = history_at(history, age);
    struct walk walk = {history,
                        ret,
                        {.value = effect_address(moment->effect, &moment->step)},
                        age,
                        .type = TRAIL_POINTER};
    if (follow_address(&walk, moment, 8))
        walk_back(&walk);
}

const struct hop *trail_find(const trail_t *trail, unsigned kinds)
{
    vec_each (hop, trail)
        if (kinds >> hop->kind & 1)
            return hop;
    return NULL;
}
