/* A set of locations has a bit for each general register, and then one for each stack slot that the
 * pointer is copied to. One pass forwards finds where it may be, and one backwards which locations
 * are still going to be used. */
#include "violation/liveness.h"

#include "base/text.h"
#include "history/references.h"

enum { ANYWHERE = 63, MAX_SLOTS = ANYWHERE - FIRST_VECTOR };

typedef uint64_t locations_t;

struct flow {
    struct effect effect;
    locations_t holds, used; /* before the instruction */
    bool is_entered;         /* by another instruction, other than an indirect jump */
    bool is_inserted;        /* a call that the compiler added */
};

struct solver {
    struct liveness *liveness;
    struct map slots;
    bool has_frame_pointer, has_changed;
};

static struct flow *flow_of(const struct liveness *liveness, const struct instruction *instruction)
{
    return instruction && instruction >= liveness->first &&
                   instruction < liveness->first + liveness->count
               ? &liveness->flows[instruction - liveness->first]
               : NULL;
}

static locations_t location(struct solver *solver, const struct effect *effect,
                            struct operand operand, bool may_add)
{
    if (operand_is_general(operand))
        return 1UL << operand.reg;
    if (operand.kind != OPERAND_MEMORY || !effect_is_in_frame(effect))
        return 0;
    uint64_t key = (uint64_t)effect->displacement << 8 | effect->base;
    if (!map_find(&solver->slots, key) && (!may_add || solver->slots.count == MAX_SLOTS))
        return 0;
    return 1UL << (FIRST_VECTOR + map_number(&solver->slots, key));
}

/* What an instruction does to the pointer. */
struct transfer {
    locations_t from, to, killed, uses;
};

static bool leaves(const struct liveness *liveness, const struct instruction *at)
{
    return at->kind == INSTRUCTION_JUMP &&
           !flow_of(liveness, code_find(liveness->module->code, at->target));
}

static struct transfer transfer_of(struct solver *solver, const struct instruction *at)
{
    const struct flow *flow = flow_of(solver->liveness, at);
    const struct effect *effect = &flow->effect;
    struct transfer transfer = {0};
    if (instruction_is_call(at) || leaves(solver->liveness, at)) {
        for (size_t i = 0; !flow->is_inserted && i < ARGUMENT_COUNT; i++)
            transfer.uses |= 1UL << ARGUMENT_REGISTERS[i] | 1UL << ANYWHERE;
        transfer.killed = CALLER_SAVED;
        return transfer;
    }
    transfer.uses = at->kind == INSTRUCTION_STOP ? 1UL << REGISTER_RESULT : 0;
    if (at->kind != INSTRUCTION_PLAIN)
        return transfer;
    bool selects = effect->operation == OPERATION_SELECT;
    if ((selects || effect->operation == OPERATION_COPY) && effect->target.size == 8 &&
        !(effect->written >> REGISTER_STACK & 1)) {
        transfer.from = location(solver, effect, effect->sources[0], false) |
                        (selects ? location(solver, effect, effect->sources[1], false) : 0);
        transfer.to = location(solver, effect, effect->target, flow->holds & transfer.from);
        bool is_spill = effect->base == REGISTER_STACK ||
                        (effect->base == REGISTER_FRAME && solver->has_frame_pointer);
        transfer.uses = effect->target.kind == OPERAND_MEMORY && !is_spill ? transfer.from : 0;
    }
    transfer.killed = effect->written | location(solver, effect, effect->target, false);
    return transfer;
}

typedef VEC(struct flow *) flows_t;

/* A jump table may lead to whatever nothing else leads to. */
static void list_successors(const struct liveness *liveness, const struct instruction *at,
                            flows_t *ret)
{
    const struct code *code = liveness->module->code;
    struct flow *next = flow_of(liveness, code_next(code, at)), *target = NULL;
    ret->count = 0;
    if (instruction_is_branch(at) || at->kind == INSTRUCTION_JUMP)
        target = flow_of(liveness, code_find(code, at->target));
    if (target)
        vec_push(ret, target);
    if (next && code_falls_through(code, at) && !(at->flags & CALLS_REPORT))
        vec_push(ret, next);
    for (size_t i = 1; at->kind == INSTRUCTION_INDIRECT_JUMP && i < liveness->count; i++)
        if (!liveness->flows[i].is_entered)
            vec_push(ret, &liveness->flows[i]);
}

static void add(struct solver *solver, locations_t *set, locations_t more)
{
    solver->has_changed |= (more & ~*set) != 0;
    *set |= more;
}

static void spread(struct solver *solver, const struct instruction *taking, uint8_t reg)
{
    const struct liveness *liveness = solver->liveness;
    AUTO_VEC flows_t successors = {0};
    for (const struct instruction *at = liveness->first; flow_of(liveness, at); at++) {
        locations_t holds = flow_of(liveness, at)->holds;
        if (!holds && at != taking)
            continue;
        struct transfer transfer = transfer_of(solver, at);
        holds = (holds & ~transfer.killed) | (holds & transfer.from ? transfer.to : 0) |
                (at == taking ? 1UL << reg : 0);
        list_successors(liveness, at, &successors);
        vec_each (next, &successors)
            add(solver, &(*next)->holds, holds);
    }
}

static locations_t needed_before(const struct transfer *transfer, locations_t after)
{
    return (after & ~transfer->killed) | (after & transfer->to ? transfer->from : 0);
}

static void gather(struct solver *solver)
{
    const struct liveness *liveness = solver->liveness;
    AUTO_VEC flows_t successors = {0};
    for (size_t i = liveness->count; i-- > 0;) {
        const struct instruction *at = liveness->first + i;
        struct flow *flow = &liveness->flows[i];
        if (!flow->holds)
            continue;
        struct transfer transfer = transfer_of(solver, at);
        add(solver, &flow->used, transfer.uses);
        list_successors(liveness, at, &successors);
        vec_each (next, &successors)
            add(solver, &flow->used, needed_before(&transfer, (*next)->used));
    }
}

static bool is_inserted(const struct code *code, const struct instruction *at)
{
    static const char *const prefixes[] = {"__asan_", "__sanitizer_", "__stack_chk_", NULL};
    return at->flags & (IS_CHECK | CALLS_REPORT) ||
           (at->kind == INSTRUCTION_CALL &&
            text_starts_any(code_callee_name(code, at) ?: "", prefixes));
}

static void decode(struct solver *solver)
{
    const struct liveness *liveness = solver->liveness;
    AUTO_VEC flows_t successors = {0};
    for (const struct instruction *at = liveness->first; flow_of(liveness, at); at++) {
        struct effect *effect = &flow_of(liveness, at)->effect;
        effect_decode(liveness->module->image, at, effect);
        flow_of(liveness, at)->is_inserted = is_inserted(liveness->module->code, at);
        solver->has_frame_pointer |=
            effect->operation == OPERATION_COPY && effect->written == 1U << REGISTER_FRAME &&
            operand_is_general(effect->sources[0]) && effect->sources[0].reg == REGISTER_STACK;
        if (at->kind == INSTRUCTION_INDIRECT_JUMP)
            continue;
        list_successors(liveness, at, &successors);
        vec_each (next, &successors)
            (*next)->is_entered = true;
    }
}

void liveness_init(struct liveness *liveness, const struct step *taking, uint8_t reg)
{
    const struct code *code = taking->module->code;
    const struct range *function =
        &code->functions
             .items[vec_count_at_most(&code->functions, taking->instruction->address) - 1];
    *liveness = (struct liveness){taking->module, code_find(code, function->start)};
    for (const struct instruction *at = liveness->first;
         at <= vec_last(&code->instructions) && at->address < function->end; at++)
        liveness->count++;
    liveness->flows = xcalloc(liveness->count + 1, sizeof *liveness->flows);
    struct solver solver = {liveness};
    decode(&solver);
    for (solver.has_changed = true; solver.has_changed;) {
        solver.has_changed = false;
        spread(&solver, taking->instruction, reg == NO_REGISTER ? ANYWHERE : reg);
        gather(&solver);
    }
    map_free(&solver.slots);
}

void liveness_free(struct liveness *liveness)
{
    free(liveness->flows);
}

bool liveness_covers(const struct liveness *liveness, const struct step *step)
{
    return step->module == liveness->module && flow_of(liveness, step->instruction);
}

bool liveness_at(const struct liveness *liveness, const struct instruction *instruction)
{
    const struct flow *flow = flow_of(liveness, instruction);
    return flow && flow->holds & flow->used;
}
