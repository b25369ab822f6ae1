/* Takes in one instruction. Copies between registers and local variables make no new value, so a
 * value looks the same at every level of optimization. */
#include "history/recorder.h"

enum { SMALL_STEP = 256, LOOP_SEARCH = 6 };

static const struct site *last_site(const struct history *history)
{
    return &history->sites.items[history->thread->last_site];
}

static bool is_own_local(const struct history *history, value_id id)
{
    return value_at(history, id)->kind == VALUE_LOCAL && id >= current_frame(history)->start;
}

/* A frame pointer may have been set in a gap. */
static bool is_skipped_local(const struct history *history, const struct value *value)
{
    const struct value *source = value->kind == VALUE_CAST ? value_at(history, value->a) : value;
    return source->flags & IS_SKIPPED &&
           value->bits >= history->thread->last.registers[REGISTER_STACK] &&
           value->bits < current_frame(history)->stack && history->thread->frames.count > 1;
}

/* Unwinding, signal handlers and libraries change registers unseen, so the bits must agree. */
value_id history_register(struct history *history, uint8_t reg, uint8_t size)
{
    struct thread *thread = history->thread;
    if (reg >= FIRST_VECTOR)
        return thread->vectors[reg - FIRST_VECTOR][0];
    uint64_t bits = thread->last.registers[reg];
    if (reg == REGISTER_STACK)
        return with_bits(history, add_value(history, VALUE_LOCAL, 0, 0), bits, 8);
    const struct value *held = value_at(history, thread->registers[reg]);
    if (!thread->registers[reg] || low_bytes(bits ^ held->bits, MIN(held->size, size)))
        thread->registers[reg] =
            with_bits(history, add_value(history, VALUE_UNKNOWN, 0, 0), bits, 8);
    else if (history->windows.start && is_skipped_local(history, held))
        thread->registers[reg] = with_bits(history, add_value(history, VALUE_LOCAL, 0, 0), bits, 8);
    return thread->registers[reg];
}

value_id history_address(struct history *history)
{
    const struct site *site = last_site(history);
    const struct effect *effect = &site->effect;
    uint64_t address = effect_address(effect, history->thread->last.registers, site->step.bias);
    value_id base = effect->base == NO_REGISTER ? 0 : history_register(history, effect->base, 8);
    if (!base)
        base =
            with_bits(history, add_value(history, VALUE_GLOBAL, 0, 0),
                      effect->index == NO_REGISTER ? address : (uint64_t)effect->displacement, 8);
    if (effect->index == NO_REGISTER)
        return base;
    value_id index = history_register(history, effect->index, 8);
    return with_bits(history, add_value(history, VALUE_SUM, base, index), address, 8);
}

value_id history_operand(struct history *history, struct operand operand)
{
    if (operand.kind == OPERAND_REGISTER)
        return history_register(history, operand.reg, operand.size);
    return operand.kind == OPERAND_MEMORY ? moves_load(history, NULL, operand.size) : 0;
}

static void set_target(struct history *history, value_id id)
{
    struct operand target = last_site(history)->effect.target;
    struct thread *thread = history->thread;
    if (operand_is_general(target))
        thread->registers[target.reg] = id;
    else if (target.kind == OPERAND_MEMORY)
        moves_store(history, id);
    for (size_t i = 0;
         target.kind == OPERAND_REGISTER && target.reg >= FIRST_VECTOR && i < VECTOR_SIZE; i++)
        thread->vectors[target.reg - FIRST_VECTOR][i] = id;
}

/* `id` as the target now holds it. */
static value_id fit(struct history *history, value_id id, uint64_t bits)
{
    struct operand target = last_site(history)->effect.target;
    const struct value *value = value_at(history, id);
    bits = low_bytes(bits, target.size);
    if (value->flags & HAS_BITS && value->bits == bits)
        return id;
    return with_bits(history, add_value(history, VALUE_CAST, id, 0), bits, target.size);
}

static void take_copy(struct history *history, struct operand source, const uint64_t *after)
{
    const struct effect *effect = &last_site(history)->effect;
    struct operand target = effect->target;
    bool is_general = operand_is_general(target);
    if (!is_general && !operand_is_general(source) && operand_is_variable(source))
        return moves_copy_vector(history);
    value_id id;
    if (source.kind == OPERAND_MEMORY)
        id = moves_load(history, &after[target.reg], source.size);
    else if (source.kind == OPERAND_REGISTER)
        id = history_register(history, source.reg, source.size);
    else
        id = with_bits(history, add_value(history, VALUE_CONSTANT, 0, 0), effect->constant,
                       target.size);
    if (is_general)
        id = fit(history, id, after[target.reg]);
    else if (operand_is_general(source) && target.size < value_at(history, id)->size)
        id = fit(history, id, history->thread->last.registers[source.reg]);
    set_target(history, id);
}

static void take_select(struct history *history, const uint64_t *after)
{
    const struct effect *effect = &last_site(history)->effect;
    uint8_t reg = effect->target.reg;
    if (low_bytes(after[reg] ^ history->thread->last.registers[reg], effect->target.size))
        take_copy(history, effect->sources[1], after);
    if (history->thread->registers[reg])
        history->values.items[history->thread->registers[reg]].flags |= WAS_CHOSEN;
}

/* A loop that moves a pointer or counts would make a chain as long as itself. So a small step takes
 * the place of the last one at its site. */
static void fold_loop(struct history *history, struct value *sum)
{
    if (sum->b && magnitude(value_number(value_at(history, sum->b))) > SMALL_STEP)
        return;
    const struct value *earlier = value_at(history, sum->a);
    for (int i = 0; i < LOOP_SEARCH && earlier->kind >= VALUE_RETURN; i++) {
        if (earlier->kind == VALUE_SUM && earlier->site == sum->site) {
            sum->a = earlier->a;
            sum->flags |= IS_REPEATED;
            return;
        }
        if (earlier->kind == VALUE_COMPUTED || (earlier->kind == VALUE_SUM && earlier->b))
            return;
        earlier = value_at(history, earlier->a);
    }
}

static void take_address(struct history *history, const uint64_t *after)
{
    const struct effect *effect = &last_site(history)->effect;
    value_id base = effect->base == NO_REGISTER
                        ? 0
                        : history_register(history, effect->base, effect->target.size),
             index = effect->index == NO_REGISTER
                         ? 0
                         : history_register(history, effect->index, effect->target.size);
    enum value_kind kind = !base && !index                         ? VALUE_GLOBAL
                           : !index && is_own_local(history, base) ? VALUE_LOCAL
                           : !base || base == index                ? VALUE_COMPUTED
                                                                   : VALUE_SUM;
    bool is_derived = kind >= VALUE_SUM;
    value_id id =
        add_value(history, kind, is_derived ? base ?: index : 0, kind == VALUE_SUM ? index : 0);
    set_target(history, with_bits(history, id, after[effect->target.reg], effect->target.size));
    if (kind == VALUE_SUM)
        fold_loop(history, &history->values.items[id]);
}

static bool operand_bits(const struct history *history, struct operand operand, value_id id,
                         uint64_t *ret)
{
    *ret = operand_is_general(operand)        ? history->thread->last.registers[operand.reg]
           : operand.kind == OPERAND_CONSTANT ? (uint64_t)last_site(history)->effect.constant
                                              : value_at(history, id)->bits;
    return operand_is_general(operand) || operand.kind == OPERAND_CONSTANT ||
           value_at(history, id)->flags & HAS_BITS;
}

static void take_arithmetic(struct history *history, const uint64_t *after)
{
    const struct effect *effect = &last_site(history)->effect;
    struct thread *thread = history->thread;
    struct operand target = effect->target;
    bool is_sum = effect->operation == OPERATION_ADD || effect->operation == OPERATION_SUBTRACT;
    uint64_t sign = effect->operation == OPERATION_ADD ? 1 : -1, x, y;
    value_id a = history_operand(history, effect->sources[0]), b;
    bool is_known = operand_bits(history, effect->sources[0], a, &x);
    if (is_sum && operand_is_general(target) && effect->sources[1].kind == OPERAND_MEMORY)
        b = moves_load(history, &(uint64_t){(after[target.reg] - x) * sign}, target.size);
    else
        b = history_operand(history, effect->sources[1]);
    is_known &= operand_bits(history, effect->sources[1], b, &y);
    if (effect->operation == OPERATION_CONDITION) {
        a = thread->compared[0];
        b = thread->compared[1];
    }
    bool is_local = is_own_local(history, a) &&
                    (b ? effect->operation == OPERATION_SUBTRACT &&
                             value_at(history, a)->bits == thread->last.registers[REGISTER_STACK]
                       : is_sum || effect->operation == OPERATION_AND);
    value_id id = is_local ? add_value(history, VALUE_LOCAL, 0, 0)
                           : add_value(history, is_sum && a != b ? VALUE_SUM : VALUE_COMPUTED,
                                       a ?: b, a && a != b ? b : 0);
    if (operand_is_general(target) || (is_sum && is_known))
        with_bits(history, id, operand_is_general(target) ? after[target.reg] : x + y * sign,
                  target.size);
    if (is_sum && !is_local)
        fold_loop(history, &history->values.items[id]);
    for (unsigned rest = effect->written; rest; rest &= rest - 1)
        thread->registers[__builtin_ctz(rest)] = 0;
    if (effect->operation == OPERATION_DIVIDE ||
        (effect->operation == OPERATION_MULTIPLY && effect->written & (effect->written - 1)))
        thread->registers[REGISTER_REMAINDER] =
            with_bits(history, add_value(history, VALUE_COMPUTED, a, b), after[REGISTER_REMAINDER],
                      target.size);
    set_target(history, id);
    /* On the way to a report, the check's own operands are still wanted. */
    if (effect->sets_flags && !(last_site(history)->flags & IS_CHECK)) {
        thread->compared[0] = id;
        thread->compared[1] = 0;
        thread->compared_size = target.size;
        thread->compared_constant = 0;
    }
}

static void take_block_operation(struct history *history, const uint64_t *after)
{
    const uint64_t *before = history->thread->last.registers;
    uint64_t target = before[ARGUMENT_REGISTERS[0]], size = after[ARGUMENT_REGISTERS[0]] - target;
    value_id pointer = history_register(history, ARGUMENT_REGISTERS[0], 8),
             length = history_register(history, ARGUMENT_REGISTERS[3], 8);
    if (last_site(history)->effect.operation == OPERATION_COPY_BLOCK)
        moves_copy_block(history, target, before[ARGUMENT_REGISTERS[1]], size, 0);
    else
        shadow_set(&history->memory, target, size, add_value(history, VALUE_CONSTANT, 0, 0));
    if (after[ARGUMENT_REGISTERS[0]] > target)
        strays_check_write(history, pointer, length, (struct range){target, target + size});
}

static void take_plain(struct history *history, const struct site *site, const uint64_t *after)
{
    const struct effect *effect = &site->effect;
    struct thread *thread = history->thread;
    if (effect->written >> REGISTER_RESULT & 1)
        thread->result_written = history->steps;
    if (site->flags & USES_SHADOW || effect->written == 1U << REGISTER_STACK) {
        if (operand_is_general(effect->target))
            thread->registers[effect->target.reg] = 0;
        return;
    }
    switch (effect->operation) {
    case OPERATION_COPY:
        return take_copy(history, effect->sources[0], after);
    case OPERATION_SELECT:
        return take_select(history, after);
    case OPERATION_ADDRESS:
        return take_address(history, after);
    case OPERATION_COMPARE:
        if (site->flags & IS_CHECK)
            return;
        thread->compared[0] = history_operand(history, effect->sources[0]);
        thread->compared[1] = history_operand(history, effect->sources[1]);
        thread->compared_size = effect->sources[0].size;
        thread->compared_constant = effect->constant;
        return;
    case OPERATION_COPY_BLOCK:
    case OPERATION_FILL_BLOCK:
        return take_block_operation(history, after);
    default:
        if (effect->target.kind)
            take_arithmetic(history, after);
    }
}

void steps_take(struct history *history, const uint64_t *after)
{
    struct thread *thread = history->thread;
    struct site *site = &history->sites.items[thread->last_site];
    struct frame *frame = current_frame(history);
    frame->lowest_stack = MIN(frame->lowest_stack, thread->last.registers[REGISTER_STACK]);
    if (!(site->flags & IS_CHECK))
        thread->last_own_site = thread->last_site;
    if (site->kind != INSTRUCTION_PLAIN)
        calls_resolve(history);
    if (site->kind == INSTRUCTION_PLAIN) {
        take_plain(history, site, after);
    } else if (site->kind == INSTRUCTION_CALL || site->kind == INSTRUCTION_INDIRECT_CALL) {
        fibers_before_call(history);
        calls_enter(history);
    } else if (site->callee) {
        calls_jump(history);
    } else if (site->kind == INSTRUCTION_INDIRECT_JUMP) {
        site->last_test = frame->last_dispatch = add_value(history, VALUE_TEST, 0, 0);
    } else if (site->kind == INSTRUCTION_BRANCH || site->kind == INSTRUCTION_SHORT_BRANCH) {
        site->last_test = add_value(history, VALUE_TEST, thread->compared[0], thread->compared[1]);
        history->values.items[site->last_test].size = MIN(thread->compared_size, 8);
        history->values.items[site->last_test].bits = thread->compared_constant;
        site->step_before = site->last_step;
        site->last_step = history->steps;
    }
    if (after[REGISTER_STACK] != thread->last.registers[REGISTER_STACK] || thread->is_switching)
        fibers_follow(history, site, after[REGISTER_STACK]);
    if (after[REGISTER_STACK] >= current_frame(history)->stack && !thread->is_switching)
        calls_leave(history, after);
}
