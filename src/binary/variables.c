/* DWARF says where variables lie. What an instruction works on is found by reading the code before
 * it backwards, as far as only one path leads there, until those variables turn up. */
#include "binary/variables.h"

#include "arch/x86_64/effect.h"
#include "binary/term.h"

#include <dwarf.h>

enum { LOOK_AHEAD = 6, LOOK_BACK = 160, MAX_STEPS = 256, LONGEST_CHECK = 12 };
enum { FRAME_POINTER = 5, FRAME_BASE = 3 /* where Clang has realigned the stack */ };

static const uint64_t SEVERAL = UINT64_MAX;

struct reader {
    const struct code *code;
    uint64_t asked; /* the address whose scope is open */
    struct scope scope;
    const struct instruction *first, *end; /* of the function */
    struct map jumpers; /* an address to the instruction that jumps there, or SEVERAL */
    int steps;
    struct source_variable found;
    struct records *records; /* if types are wanted, and not names */
};

static void reader_free(struct reader *reader)
{
    map_free(&reader->jumpers);
}

/* An optimizer may give the checks of several lines one access, far from all but one of them. */
static bool joins_far_access(const struct reader *reader, const struct instruction *check,
                             const struct instruction *target)
{
    if (target > check && target - check <= LONGEST_CHECK)
        return false;
    while (check > reader->first && check->flags & IS_CHECK)
        if (!code_falls_through(reader->code, --check) || check->flags & CALLS_REPORT ||
            check->kind == INSTRUCTION_PADDING)
            return false; /* a slow path, which lies apart */
    return true;
}

/* A sanitizer's check that comes back to the program's path is no second way there. */
static void list_jumpers(struct reader *reader, const struct instruction *inside)
{
    const struct code *code = reader->code;
    reader->first = inside;
    reader->end = inside + 1;
    while (reader->first > code->instructions.items && !(reader->first->flags & STARTS_FUNCTION))
        reader->first--;
    while (reader->end <= vec_last(&code->instructions) && !(reader->end->flags & STARTS_FUNCTION))
        reader->end++;
    for (const struct instruction *at = reader->first; at < reader->end; at++) {
        const struct instruction *target = instruction_is_branch(at) || at->kind == INSTRUCTION_JUMP
                                               ? code_find(code, at->target)
                                               : NULL;
        if (target && (!(at->flags & IS_CHECK) || target->flags & IS_CHECK ||
                       joins_far_access(reader, at, target))) {
            uint64_t *jumper = map_at(&reader->jumpers, at->target);
            *jumper = *jumper ? SEVERAL : at->address;
        }
    }
}

/* The instruction that must have run just before, or NULL. */
static const struct instruction *before(const struct reader *reader, const struct instruction *at)
{
    if (at->flags & STARTS_FUNCTION || at == reader->code->instructions.items)
        return NULL;
    const struct instruction *last = at - 1;
    uint64_t jumper = map_get(&reader->jumpers, at->address);
    if (!(at->flags & IS_CHECK) && last->flags & IS_CHECK && !jumper) {
        while (last > reader->code->instructions.items && last->flags & IS_CHECK)
            last--;
        return last;
    }
    if (!code_falls_through(reader->code, last) || last->flags & CALLS_REPORT ||
        last->kind == INSTRUCTION_PADDING)
        return jumper && jumper != SEVERAL && at->flags & IS_CHECK ? code_find(reader->code, jumper)
                                                                   : NULL;
    return jumper || (at->flags & STARTS_BLOCK && last->kind == INSTRUCTION_PLAIN) ? NULL : last;
}

static struct term read_register(struct reader *reader, const struct instruction *at, uint8_t reg);

static struct term read_address(struct reader *reader, const struct instruction *at,
                                const struct effect *effect)
{
    Dwarf_Die variable;
    int64_t offset;
    struct term base = UNKNOWN_TERM;
    bool is_absolute = !effect->is_relative && !reader->code->image->extent.start;
    if (effect->base != NO_REGISTER && effect->base != REGISTER_STACK)
        base = term_shift(read_register(reader, at, effect->base), effect->displacement);
    if (base.kind < TERM_POINTER && !(effect->base == NO_REGISTER && is_absolute) &&
        scope_find_memory(&reader->scope, at->address,
                          (struct location){effect->base, effect->displacement}, &variable,
                          &offset))
        base = term_address(&variable, offset);
    if (effect->index == NO_REGISTER)
        return base;
    struct term index = term_scale(read_register(reader, at, effect->index), effect->scale);
    if (effect->base == NO_REGISTER && !effect->displacement)
        return index;
    return term_add(base,
                    base.kind < TERM_POINTER ? term_shift(index, effect->displacement) : index);
}

static bool stores_to(const struct effect *effect, const struct effect *slot)
{
    return effect->target.kind == OPERAND_MEMORY && effect->base == slot->base &&
           effect->index == NO_REGISTER && effect->displacement == slot->displacement;
}

/* The last store to the slot on the one path to `at`, or NULL. */
static const struct instruction *find_store(const struct reader *reader,
                                            const struct instruction *at, const struct effect *slot)
{
    struct effect effect;
    for (int i = 0; i < LOOK_BACK && (at = before(reader, at)) && !instruction_is_call(at); i++) {
        effect_decode(reader->code->image, at, &effect);
        if (effect.written >> slot->base & 1)
            break;
        if (stores_to(&effect, slot))
            return at;
    }
    return NULL;
}

/* The function's only store to the slot, or NULL. */
static const struct instruction *find_only_store(const struct reader *reader,
                                                 const struct effect *slot)
{
    struct effect effect;
    const struct instruction *only = NULL;
    for (const struct instruction *at = reader->first; at < reader->end; at++) {
        effect_decode(reader->code->image, at, &effect);
        if (stores_to(&effect, slot) && only)
            return NULL;
        only = stores_to(&effect, slot) ? at : only;
    }
    return only;
}

/* The variable of an ASan frame whose address the register holds. Clang works these out at the
 * function's start, from the frame's address, which it has just put where DWARF expects it. */
static struct term read_guarded(struct reader *reader, const struct instruction *at, uint8_t reg)
{
    struct location where = {.is_indirect = true};
    struct effect effect;
    Dwarf_Die variable;
    int64_t offset;
    for (int i = 0; i < LOOK_BACK && (at = before(reader, at)) && !instruction_is_call(at); i++) {
        effect_decode(reader->code->image, at, &effect);
        struct operand source = effect.sources[0];
        bool is_copy = effect.operation == OPERATION_COPY && operand_is_general(source);
        where.reg = effect.base;
        where.offset = effect.displacement;
        if (is_copy && source.reg == reg && effect.target.kind == OPERAND_MEMORY &&
            scope_find_memory(&reader->scope, reader->asked, where, &variable, &offset))
            return term_address(&variable, offset);
        if (!(effect.written >> reg & 1))
            continue;
        if (effect.operation == OPERATION_ADD && effect.sources[1].kind == OPERAND_CONSTANT) {
            where.inner_offset += effect.constant;
        } else if (effect.operation == OPERATION_ADDRESS && effect.index == NO_REGISTER &&
                   effect.base != NO_REGISTER) {
            where.inner_offset += effect.displacement;
            reg = effect.base;
        } else if (is_copy) {
            reg = source.reg;
        } else {
            break;
        }
    }
    return UNKNOWN_TERM;
}

/* Compilers keep what they are working on in slots of the frame that have no name. */
static struct term read_slot(struct reader *reader, const struct instruction *at,
                             const struct effect *load)
{
    if (load->index != NO_REGISTER ||
        (load->base != FRAME_POINTER && load->base != REGISTER_STACK && load->base != FRAME_BASE))
        return UNKNOWN_TERM;
    const struct instruction *last = find_store(reader, at, load);
    const struct instruction *store =
        last || load->base != FRAME_BASE ? last : find_only_store(reader, load);
    if (!store)
        return UNKNOWN_TERM;
    struct effect effect;
    effect_decode(reader->code->image, store, &effect);
    if (effect.operation != OPERATION_COPY || effect.size != load->size ||
        !operand_is_general(effect.sources[0]))
        return UNKNOWN_TERM;
    /* Since a store far away, only a variable's address is sure to be what it was. */
    struct term term = read_guarded(reader, store, effect.sources[0].reg);
    return term.kind || !last ? term : read_register(reader, store, effect.sources[0].reg);
}

static struct term read_operand(struct reader *reader, const struct instruction *at,
                                const struct effect *effect, struct operand operand)
{
    if (operand.kind == OPERAND_MEMORY) {
        struct term term = term_load(read_address(reader, at, effect), effect->size);
        return term.kind ? term : read_slot(reader, at, effect);
    }
    if (!operand_is_general(operand))
        return UNKNOWN_TERM;
    struct term term = read_register(reader, at, operand.reg);
    int64_t size = term.kind >= TERM_POINTER ? 8 : term.kind ? die_size(&term.type) : 0;
    return size > operand.size ? UNKNOWN_TERM : term; /* a part is not the variable */
}

/* What the instruction leaves in its target. */
static struct term read_result(struct reader *reader, const struct instruction *at,
                               const struct effect *effect)
{
    if (effect->operation == OPERATION_ADDRESS)
        return read_address(reader, at, effect);
    bool by_constant = effect->sources[1].kind == OPERAND_CONSTANT;
    struct term first = read_operand(reader, at, effect, effect->sources[0]);
    switch (effect->operation) {
    case OPERATION_COPY:
        return first;
    case OPERATION_ADD:
        return by_constant ? term_shift(first, effect->constant)
                           : term_add(first, read_operand(reader, at, effect, effect->sources[1]));
    case OPERATION_SUBTRACT:
        return by_constant ? term_shift(first, -effect->constant) : UNKNOWN_TERM;
    case OPERATION_SHIFT_LEFT:
        return by_constant ? term_scale(first, 1L << (effect->constant & 31)) : UNKNOWN_TERM;
    case OPERATION_MULTIPLY:
        return by_constant ? term_scale(first, effect->constant) : UNKNOWN_TERM;
    default:
        return UNKNOWN_TERM;
    }
}

/* A cast leaves two variables in one register. The one that says more has the larger type. */
static bool find_variable(struct reader *reader, uint64_t address, uint8_t reg, Dwarf_Die *ret)
{
    if (!reader->records)
        return scope_find_register(&reader->scope, address, reg, ret);
    AUTO_VEC dies_t all = {0};
    const struct record_type *best = NULL;
    Dwarf_Die type;
    scope_list_register(&reader->scope, address, reg, &all);
    vec_each (variable, &all) {
        const struct record_type *target =
            die_type(variable, &type) ? records_find_target(reader->records, &type) : NULL;
        if (variable == all.items ||
            (target && (!best || target->size > best->size ||
                        (target != best && records_is_a(reader->records, target, best))))) {
            *ret = *variable;
            best = target;
        }
    }
    return all.count;
}

/* A call's result has a type, though it has no name. */
static struct term read_returned(struct reader *reader, const struct instruction *call)
{
    struct scope callee;
    return reader->records && call->kind == INSTRUCTION_CALL &&
                   scope_open(reader->code->image, call->target, &callee)
               ? term_value(&callee.dies[1])
               : UNKNOWN_TERM;
}

/* What the register holds before the instruction. */
static struct term read_register(struct reader *reader, const struct instruction *at, uint8_t reg)
{
    Dwarf_Die variable;
    struct effect effect;
    if (++reader->steps > MAX_STEPS)
        return UNKNOWN_TERM;
    /* In a check's slow path, which lies elsewhere, the locations are often another line's. */
    bool is_asked = false;
    for (int i = 0; i < LOOK_BACK; i++) {
        if (!is_asked && !(at->flags & IS_CHECK)) {
            if (find_variable(reader, at->address, reg, &variable))
                return term_value(&variable);
            is_asked = true;
        }
        if (!(at = before(reader, at)))
            break;
        if (instruction_is_call(at) && CALLER_SAVED >> reg & 1)
            return reg == REGISTER_RESULT ? read_returned(reader, at) : UNKNOWN_TERM;
        effect_decode(reader->code->image, at, &effect);
        if (!(effect.written >> reg & 1))
            continue;
        if (at->kind != INSTRUCTION_PLAIN || effect.written != 1U << reg)
            break;
        struct term term = read_result(reader, at, &effect);
        return term.kind || effect.operation != OPERATION_ADDRESS || effect.index != NO_REGISTER
                   ? term
                   : read_guarded(reader, at + 1, reg);
    }
    return UNKNOWN_TERM;
}

static void note_widening(struct reader *reader, const struct instruction *at,
                          const struct effect *effect)
{
    if (reader->found.source_size || effect->operation != OPERATION_COPY ||
        effect->sources[0].size >= effect->target.size)
        return;
    reader->found.source_size = effect->sources[0].size;
    reader->found.is_source_signed = !effect_fills_with_zeros(reader->code->image, at);
}

/* A result is often named only after a move or two, or once it is in its place in memory. */
static struct term find_assigned(struct reader *reader, const struct instruction *at, uint8_t reg)
{
    Dwarf_Die variable;
    struct effect effect;
    for (int i = 0; i < LOOK_AHEAD && reg < FIRST_VECTOR && (at = code_next(reader->code, at)) &&
                    !(at->flags & STARTS_BLOCK && (i || map_get(&reader->jumpers, at->address)));
         i++) {
        reader->found.held_at = at->address;
        if (scope_find_register(&reader->scope, at->address, reg, &variable))
            return term_value(&variable);
        effect_decode(reader->code->image, at, &effect);
        if (at->kind != INSTRUCTION_PLAIN)
            break;
        if (effect.operation != OPERATION_COPY || !operand_is_general(effect.sources[0]) ||
            effect.sources[0].reg != reg) {
            if (effect.written >> reg & 1)
                break;
        } else if (operand_is_general(effect.target)) {
            if (effect.sources[0].size < reader->found.source_size)
                break;
            note_widening(reader, at, &effect);
            reg = effect.target.reg;
        } else if (effect.target.kind == OPERAND_MEMORY) {
            /* An optimized variable lies there only once the store is done. */
            struct term term = term_load(read_address(reader, at, &effect), effect.size);
            const struct instruction *next = code_next(reader->code, at);
            if (!term.kind && next)
                term = term_load(read_address(reader, next, &effect), effect.size);
            if (next && !(next->flags & STARTS_BLOCK))
                reader->found.held_at = next->address;
            if (term.kind)
                return term;
        }
    }
    return UNKNOWN_TERM;
}

static struct term find_result(struct reader *reader, const struct instruction *at,
                               const struct effect *effect, uint8_t reg)
{
    /* Arithmetic reads memory too, but then the result is another value. */
    bool is_load =
        at->kind == INSTRUCTION_PLAIN && effect->size && effect->operation == OPERATION_COPY;
    struct term loaded =
        is_load ? term_load(read_address(reader, at, effect), effect->size) : UNKNOWN_TERM;
    if (term_is_plain(&loaded) && !strchr(loaded.text, '['))
        return loaded;
    note_widening(reader, at, effect);
    struct term assigned = find_assigned(reader, at, reg);
    if (term_is_plain(&assigned) && !(loaded.kind && strchr(assigned.text, '[')))
        return assigned;
    reader->found = (struct source_variable){0};
    return loaded;
}

static struct term find_term(struct reader *reader, const struct instruction *at,
                             enum variable_role role, uint8_t reg)
{
    struct effect effect;
    effect_decode(reader->code->image, at, &effect);
    bool has_memory = at->kind == INSTRUCTION_PLAIN && effect.size;
    switch (role) {
    case VARIABLE_RESULT:
        return find_result(reader, at, &effect, reg);
    case VARIABLE_MEMORY:
        return has_memory ? term_load(read_address(reader, at, &effect), effect.size)
                          : UNKNOWN_TERM;
    case VARIABLE_OBJECT:
        return at + 1 < reader->end ? read_register(reader, at + 1, reg) : UNKNOWN_TERM;
    default:
        return at->flags & CALLS_REPORT ? read_register(reader, at, ARGUMENT_REGISTERS[0])
               : has_memory             ? read_address(reader, at, &effect)
                                        : UNKNOWN_TERM;
    }
}

/* The branch that leads to a sanitizer's report, whose own scope is often wrong. */
static uint64_t find_check(const struct reader *reader, const struct instruction *report)
{
    const struct instruction *at = report;
    for (int i = 0; report->flags & CALLS_REPORT && at && i < LOOK_BACK; i++) {
        if (instruction_is_branch(at))
            return at->address;
        at = before(reader, at);
    }
    return report->address;
}

/* Returns the instruction, or NULL without debug information for it. */
static const struct instruction *reader_open(struct reader *reader, uint64_t address)
{
    const struct instruction *at = code_find_over(reader->code, address);
    if (!at || !reader->code->image->dwarf)
        return NULL;
    list_jumpers(reader, at);
    reader->asked = find_check(reader, at);
    return scope_open(reader->code->image, reader->asked, &reader->scope) ? at : NULL;
}

static const struct record_type *record_of(struct reader *reader, struct term term)
{
    return term.kind == TERM_POINTER   ? records_find_target(reader->records, &term.type)
           : term.kind == TERM_ADDRESS ? records_find(reader->records, &term.type)
                                       : NULL;
}

static struct term find_address(struct reader *reader, const struct instruction *at)
{
    struct effect effect;
    effect_decode(reader->code->image, at, &effect);
    if (at->kind == INSTRUCTION_INDIRECT_CALL && effect.size)
        return read_address(reader, at, &effect);
    if (at->kind != INSTRUCTION_PLAIN)
        return find_term(reader, at, VARIABLE_ARRAY, NO_REGISTER);
    if (effect.operation == OPERATION_ADDRESS || effect.size)
        return read_address(reader, at, &effect);
    /* ASan's check of an access starts by shifting its address. */
    return effect.operation == OPERATION_SHIFT_RIGHT
               ? read_operand(reader, at, &effect, effect.sources[0])
           : effect.operation == OPERATION_ADD ? read_result(reader, at, &effect)
                                               : UNKNOWN_TERM;
}

static struct access_type type_of_access(struct reader *reader, const struct instruction *at)
{
    struct term address = find_address(reader, at), content = term_load(address, sizeof(uint64_t));
    struct access_type type = {record_of(reader, address), address.offset, address.index_count,
                               .target = record_of(reader, content),
                               .element = record_of(reader, term_load(content, sizeof(uint64_t)))};
    type.is_variant = type.object && records_is_variant(reader->records, type.object,
                                                        type.offset % type.object->size);
    if (content.kind != TERM_POINTER || record_of(reader, content))
        type.element = NULL;
    return type;
}

struct access_type variables_find_type(const struct code *code, struct records *records,
                                       uint64_t address)
{
    AUTO(reader_free) struct reader reader = {code, .records = records};
    const struct instruction *at = reader_open(&reader, address);
    if (at && at->kind == INSTRUCTION_CALL && !(at->flags & CALLS_REPORT))
        return (struct access_type){.target = record_of(&reader, read_returned(&reader, at))};
    return at ? type_of_access(&reader, at) : (struct access_type){0};
}

struct source_variable variables_find(const struct code *code, uint64_t address,
                                      enum variable_role role, uint8_t reg)
{
    AUTO(reader_free) struct reader reader = {code};
    const struct instruction *at = reader_open(&reader, address);
    if (!at)
        return (struct source_variable){0};
    struct term term = find_term(&reader, at, role, reg);
    bool is_sure =
        role == VARIABLE_OBJECT ? term.kind == TERM_ADDRESS && !term.offset && !term.index_count
        : role == VARIABLE_ARRAY
            ? term.kind >= TERM_POINTER
            : term_is_plain(&term) && (term.kind == TERM_POINTER || die_is_integer(&term.type));
    if (!is_sure)
        return (struct source_variable){0};
    reader.found.name = xstrdup(term.text);
    reader.found.size = die_size(&term.type);
    reader.found.is_signed = die_is_signed(&term.type);
    reader.found.held_at = reader.found.held_at ?: at->address;
    reader.found.type = term.type_name;
    reader.found.is_pointer = term.kind == TERM_POINTER;
    return reader.found;
}
