/* A check that the compiler put in has stopped the run. Whether it called a handler, trapped, or
 * lay in one of libc's checked functions, the slice gets the operation that it stood before. */
#include "base/text.h"
#include "history/recorder.h"

#include <signal.h>

enum { MAX_MOVES = 8 };

/* UBSan's checks. Clang puts a check's number into its trap. The operands are what its handler is
 * given after its static data, counted from 1, the likelier culprit first. */
static const struct handler {
    const char *name;
    uint8_t trap, kind, operands[2];
} HANDLERS[] = {
    {"add_overflow", 0, CHECK_OVERFLOW, {1, 2}},
    {"sub_overflow", 21, CHECK_OVERFLOW, {1, 2}},
    {"mul_overflow", 12, CHECK_OVERFLOW, {1, 2}},
    {"negate_overflow", 13, CHECK_NEGATION, {1}},
    {"divrem_overflow", 3, CHECK_DIVISOR, {2}},
    {"shift_out_of_bounds", 20, CHECK_SHIFT, {2, 1}},
    {"out_of_bounds", 18, CHECK_INDEX, {1}},
    {"vla_bound_not_positive", 24, CHECK_LENGTH, {1}},
    {"load_invalid_value", 10, CHECK_RANGE, {1}},
    {"float_cast_overflow", 5, CHECK_CONVERSION, {1}},
    {"implicit_conversion", 7, CHECK_CONVERSION, {1}},
    {"type_mismatch", 22, CHECK_POINTER},
    {"cfi_check_fail", 2, CHECK_TYPE, {1}},
    {"dynamic_type_cache_miss", 4, CHECK_TYPE, {1}},
};

static const struct site *last_site(const struct history *history)
{
    return &history->sites.items[history->thread->last_site];
}

static const char *callee_name(const struct site *call)
{
    return code_callee_name(call->step.module->code, call->step.instruction) ?: "";
}

static const struct handler *find_handler(const struct site *site)
{
    static const char prefix[] = "__ubsan_handle_";
    static const struct handler other = {.kind = CHECK_OTHER};
    const char *name = site->effect.is_check_trap ? "" : callee_name(site);
    for (const struct handler *at = HANDLERS; at < HANDLERS + COUNT_OF(HANDLERS); at++)
        if (site->effect.is_check_trap
                ? site->effect.displacement == at->trap
                : text_starts(name, prefix) && text_starts(name + strlen(prefix), at->name))
            return at;
    return &other;
}

static value_id argument(struct history *history, unsigned number)
{
    return number ? history_register(history, ARGUMENT_REGISTERS[number], 8) : 0;
}

/* Past a test for zero, the compiler passes a zero of its own. */
static value_id zero_argument(struct history *history, unsigned number)
{
    value_id id = argument(history, number), tested = history->thread->compared[0];
    return tested && id > tested && !value_has(history, id, IS_VARIABLE) ? tested : id;
}

static struct check find_reported(struct history *history, const struct crash *crash)
{
    const struct site *site = last_site(history);
    const struct handler *handler = find_handler(site);
    /* Any new value will do to mark the calls that the operation was made in. */
    struct check check = {handler->kind, .operation = history_register(history, REGISTER_STACK, 8),
                          .place = crash->frames[0]};
    if (crash_is(crash, KIND_NULL)) {
        check.kind = CHECK_NULL;
        check.operands[0] = zero_argument(history, 1);
        return check;
    }
    check.operands[0] =
        (crash_is(crash, KIND_DIVISION) ? zero_argument : argument)(history, handler->operands[0]);
    check.operands[1] = argument(history, handler->operands[1]);
    return check;
}

/* Unoptimized code makes a truth value of a comparison, and tests that. */
static value_id find_comparison(const struct history *history, value_id test)
{
    value_id id = value_at(history, test)->a;
    for (int i = 0; i < MAX_MOVES && value_is(history, id, KIND(CAST) | KIND(COMPUTED)); i++) {
        if (site_of(history, id)->effect.operation == OPERATION_CONDITION)
            return id;
        id = value_at(history, id)->a;
    }
    return test;
}

static struct check find_trapped(const struct history *history, value_id test)
{
    value_id comparison = find_comparison(history, test);
    bool overflows = site_of(history, comparison)->effect.order == ORDER_OVERFLOW;
    const struct site *trap = last_site(history);
    if (!trap->effect.is_check_trap && !overflows)
        return (struct check){0};
    struct check check = {trap->effect.is_check_trap ? find_handler(trap)->kind : CHECK_OVERFLOW,
                          .operation = test, .place = value_place(history, test)};
    const struct value *operands = value_at(history, comparison);
    operands = overflows ? value_at(history, operands->a) : operands;
    if (check.kind == CHECK_POINTER && !value_at(history, operands->a)->bits)
        check.kind = CHECK_NULL;
    if (check.kind > CHECK_POINTER) {
        check.operands[0] = operands->a;
        check.operands[1] = operands->a == operands->b ? 0 : operands->b;
    }
    return check;
}

/* A check of a type works on the object's first word. Returns the pointer that it was read by. */
static value_id find_object(const struct history *history, value_id id, int reach)
{
    const struct value *value = value_at(history, id);
    if (!reach || value->kind < VALUE_RETURN)
        return 0;
    if (value->kind == VALUE_LOAD)
        return value_is(history, value->b, KIND(GLOBAL)) ? 0 : value->b;
    return find_object(history, value->a, reach - 1) ?: find_object(history, value->b, reach - 1);
}

static void find_checked_object(struct history *history, struct slice *slice)
{
    const value_id *operands = slice->check.operands;
    slice->fault.value = strstr(callee_name(last_site(history)), "dynamic_type")
                             ? operands[0]
                             : find_object(history, operands[0], MAX_MOVES)
                                   ?: find_object(history, operands[1], MAX_MOVES);
    slice->fault.address = value_at(history, slice->fault.value)->bits;
}

void stops_find_check(struct history *history, struct slice *slice)
{
    struct crash *crash = &slice->crash;
    if (crash->sanitizer == SANITIZER_UNDEFINED && crash->frame_count) {
        slice->check = find_reported(history, crash);
        crash->signal = SIGILL;
    } else if (crash_is_stop(crash)) {
        slice->failed_test = history_failed_test(history, &slice->tests);
        if (slice->failed_test && last_site(history)->kind == INSTRUCTION_STOP)
            slice->check = find_trapped(history, slice->failed_test);
    }
    if (slice->check.kind == CHECK_TYPE)
        find_checked_object(history, slice);
}

void stops_describe_overrun(struct history *history, struct slice *slice)
{
    const struct site *site = last_site(history);
    const struct library_function *callee = site->callee;
    if (slice->crash.signal != SIGABRT || !callee || !callee->room ||
        !strstr(callee_name(site), "_chk"))
        return;
    const uint64_t *registers = history->thread->last.registers;
    uint64_t start = registers[ARGUMENT_REGISTERS[callee->target - 1]],
             room = registers[ARGUMENT_REGISTERS[callee->room - 1]];
    slice->block = (struct range){start, start + room};
    slice->is_unwatched = false;
    slice->crash.signal = 0;
    slice->crash.access = ACCESS_WRITE;
    slice->crash.address = slice->block.end;
    slice->crash.size = callee->length ? registers[ARGUMENT_REGISTERS[callee->length - 1]] : 0;
}
