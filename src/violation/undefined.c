/* UBSan stopped an operation. The bug is the field that its operand came from, since one check
 * there mends every operation that the field spoils. An operand that the function fetches for
 * itself has its origin there, so a byte reader that shifts into the sign bit is one bug for all
 * its callers. */
#include "base/hash.h"
#include "base/text.h"
#include "violation/finder.h"

/* What a handler is given after its static data, counted from 1. The likelier culprit is first. */
static const struct handler {
    const char *name;
    uint8_t operands[2];
    bool is_symmetric;
} HANDLERS[] = {
    {"add_overflow", {1, 2}, true}, {"sub_overflow", {1, 2}, true},
    {"mul_overflow", {1, 2}, true}, {"negate_overflow", {1}},
    {"divrem_overflow", {2}},       {"shift_out_of_bounds", {2, 1}},
    {"out_of_bounds", {1}},         {"vla_bound_not_positive", {1}},
    {"load_invalid_value", {1}},    {"float_cast_overflow", {1}},
    {"implicit_conversion", {1}},
};

static const struct handler *find_handler(const struct site *call)
{
    static const char prefix[] = "__ubsan_handle_";
    const char *name = code_callee_name(call->step.module->code, call->step.instruction) ?: "";
    for (size_t i = 0; text_starts(name, prefix) && i < COUNT_OF(HANDLERS); i++)
        if (text_starts(name + strlen(prefix), HANDLERS[i].name))
            return &HANDLERS[i];
    return NULL;
}

static value_id argument(struct finder *finder, unsigned number)
{
    return number ? history_register(finder->history, ARGUMENT_REGISTERS[number], 8) : 0;
}

/* Past a test for zero, the compiler passes a zero of its own. */
static value_id zero_argument(struct finder *finder, unsigned number)
{
    value_id id = argument(finder, number), tested = finder->history->thread->compared[0];
    return tested && id > tested && !value_has(finder->history, id, IS_VARIABLE) ? tested : id;
}

/* Whether the value is a number put together from parts, of which chance decides the larger. */
static bool is_assembled(const struct history *history, value_id id)
{
    const struct value *value = value_at(history, id);
    if (value->kind < VALUE_SUM || !value_has(history, value->a, IS_VARIABLE) ||
        !value_has(history, value->b, IS_VARIABLE))
        return false;
    uint64_t a = value_at(history, value->a)->bits, b = value_at(history, value->b)->bits;
    enum operation operation = site_of(history, id)->effect.operation;
    /* Compilers add where they know that no bits meet. */
    return operation == OPERATION_OR ||
           (value->kind == VALUE_SUM && operation != OPERATION_SUBTRACT &&
            ((trail_is_byte(history_whole(history), value->a) && !(b & 0xff)) ||
             (trail_is_byte(history_whole(history), value->b) && !(a & 0xff))));
}

/* Whether the value is a field that was cut out of a larger number, as a bit reader does. A mask in
 * the function at fault is only a part of its operation. */
static bool is_extracted(const struct finder *finder, value_id id)
{
    const struct history *history = finder->history;
    enum operation operation = site_of(history, id)->effect.operation;
    return value_is(history, id, KIND(COMPUTED)) &&
           (operation == OPERATION_SHIFT_RIGHT || operation == OPERATION_AND) &&
           (blame_depth(history_whole(history), id) > 1 ||
            !blame_encloses(history_whole(history), id, finder->operation));
}

struct origin {
    value_id value;
    place_t place;
    uint64_t key;
    bool is_stored; /* it was kept in a field or a global variable */
    bool is_local;  /* the function at fault fetched it for itself */
};

/* The origin is where the number was read, as seen from the function that first kept it: in a
 * variable, or else for the operation itself. An element of a table is its user's to check. */
static struct origin find_origin(const struct finder *finder, const trail_t *trail)
{
    const struct history *history = finder->history;
    value_id source = 0, keeper = finder->operation;
    vec_each (id, trail) {
        bool is_store = value_is(history, *id, KIND(STORE));
        if (!value_has(history, *id, IS_VARIABLE) || value_is(history, *id, KIND(BLANK)) ||
            (is_store && trail_fills_table(history_whole(history), *id)))
            break;
        keeper = is_store && !site_of(history, *id)->callee ? *id : keeper;
        source = *id;
        if (is_assembled(history, *id) || is_extracted(finder, *id))
            break;
    }
    struct origin origin = {source};
    if (!source)
        return origin;
    origin.key = blame_meeting_position(history_whole(history), source, keeper, &origin.place);
    origin.is_stored = keeper != finder->operation;
    origin.is_local = !origin.is_stored && blame_depth(history_whole(history), source) == 1;
    /* GCC may count the store of an inlined reader's result as a part of that reader. */
    if (origin.is_stored &&

        blame_position(history_whole(history), origin.place, 1) ==
            blame_position(history_whole(history), value_place(history, keeper), 1))
        origin.key = blame_position(history_whole(history), value_place(history, keeper), 2);
    return origin;
}

/* A number that is only handed down may mean something else to each function that gets it. So one
 * check is taken to serve only operations of one kind, and overflows only in one function, since
 * each function may as well need a wider type. */
static uint64_t fix_key(const struct finder *finder, const struct handler *handler,
                        const struct origin *origin)
{
    if (origin->is_stored)
        return origin->key;
    const struct source_frame *frame = program_own_frame(
        runner_target(finder->history->runner)->program, finder->run->crash.frames[0]);
    return hash_text(origin->key, handler->is_symmetric && frame ? frame->function : handler->name);
}

static void follow_operands(struct finder *finder, const struct handler *handler, value_id culprit,
                            value_id other)
{
    const struct history *history = finder->history;
    struct cause *cause = finder->cause;
    AUTO_VEC trail_t trail = {0};
    trail_follow(history_whole(history), other, TRAIL_NUMBER, &trail);
    struct origin second = find_origin(finder, &trail);
    trail_follow(history_whole(history), culprit, TRAIL_NUMBER, &trail);
    struct origin origin = find_origin(finder, &trail);
    chain_add(finder, culprit, SIDE_NUMBER, NO_LINK);
    if (!origin.value)
        return;
    /* Which of two factors is the larger varies, so both say which bug it is. */
    cause->violation.key += (origin.is_local ? 0 : origin.key) + (second.is_local ? 0 : second.key);
    cause->depth =
        MIN(blame_depth(history_whole(history), trail_intake(history_whole(history), &trail)),
            blame_boundary(history_whole(history)));
    struct patch repair = chain_repair(finder, &trail, origin.value, TRAIL_NUMBER, 1);
    chain_add_candidate(finder, ACTION_CONSTRAIN, fix_key(finder, handler, &origin), origin.place,
                        &repair);
}

static void examine_numbers(struct finder *finder, const struct handler *handler)
{
    const struct history *history = finder->history;
    value_id first = crash_is(&finder->run->crash, KIND_DIVISION)
                         ? zero_argument(finder, handler->operands[0])
                         : argument(finder, handler->operands[0]),
             second = argument(finder, handler->operands[1]);
    bool swaps = second && value_has(history, second, IS_VARIABLE) &&
                 (!value_has(history, first, IS_VARIABLE) ||
                  (handler->is_symmetric && magnitude(value_number(value_at(history, second))) >
                                                magnitude(value_number(value_at(history, first)))));
    value_id other = swaps ? first : second;
    follow_operands(finder, handler, swaps ? second : first, handler->is_symmetric ? other : 0);
}

static void examine_check(struct finder *finder, const struct handler *handler)
{
    struct history *history = finder->history;
    const struct crash *crash = &finder->run->crash;
    /* Any new value will do to mark the place and the calls of the operation. */
    finder->operation = history_register(history, REGISTER_STACK, 8);
    if (crash_is(crash, KIND_NULL)) {
        AUTO_VEC trail_t pointer = {0};
        trail_follow(history_whole(history), zero_argument(finder, 1), TRAIL_POINTER, &pointer);
        return invalid_examine(finder, &pointer, FLAW_NULL);
    }
    finder->cause->flaw = FLAW_UNDEFINED;
    finder->cause->violation.key = blame_position(history_whole(history), crash->frames[0], 1);
    if (handler)
        examine_numbers(finder, handler);
}

void undefined_examine(struct finder *finder)
{
    struct site *site = &finder->history->sites.items[finder->history->thread->last_site];
    const struct handler *handler = find_handler(site);
    place_t own = site->place;
    /* A merged call does not show which inlined functions were under way, so the check's own branch
     * stands in for it meanwhile. */
    place_t check = finder->run->crash.frames[0];
    if (check - place_address(check) == site->step.module->tag)
        site->place = program_instruction(finder->slice->program, check) ?: own;
    examine_check(finder, handler);
    site->place = own;
}
