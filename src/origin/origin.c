/* A missing check belongs where the bad value is made or taken in, not where it finally faults. So
 * each kind of flaw follows its value back to that point. docs/design.md gives the reasons. */
#include "origin/origin.h"

#include "base/hash.h"
#include "origin/blame.h"
#include "origin/fault.h"

#include <signal.h>

enum {
    FAR_OFFSET = 4096, /* bytes: past any redzone or record, so no cursor got there by walking */
    PENDING_STEPS = 16384, /* how far back an unchecked NULL is looked for */
};

#define ENDS (HOP(CONSTANT) | HOP(OBJECT) | HOP(LIBRARY) | HOP(UNWRITTEN) | HOP(UNSET))
/* The hops at which a function takes in a value that it was not handed. */
#define INTAKES (HOP(LOAD) | HOP(RETURN) | ENDS)

struct finder {
    struct blame blame;
    const struct crash *crash;
    struct origin *origin;
    size_t waypoint_count;
};

static const struct moment *moment_at(struct finder *finder, size_t age)
{
    return history_at(&finder->blame.history, age);
}

static void add_waypoint(struct finder *finder, enum waypoint_kind kind, size_t age)
{
    struct waypoint *waypoints = finder->origin->waypoints;
    place_t place = moment_place(moment_at(finder, age));
    for (size_t i = 0; i < finder->waypoint_count; i++)
        if (waypoints[i].place == place && waypoints[i].kind == kind)
            return;
    if (finder->waypoint_count < ORIGIN_WAYPOINTS && program_is_own(finder->blame.program, place))
        waypoints[finder->waypoint_count++] = (struct waypoint){place, kind};
}

/* Up to and including `last`, or the whole trail if that is NULL. */
static void add_waypoints(struct finder *finder, const trail_t *trail, const struct hop *last)
{
    static const int8_t kinds[] = {[HOP_ARGUMENT] = WAYPOINT_PASSED,
                                   [HOP_RETURN] = WAYPOINT_RETURNED,
                                   [HOP_LOAD] = WAYPOINT_LOADED,
                                   [HOP_STORE] = WAYPOINT_STORED,
                                   [HOP_OFFSET] = -1,
                                   [HOP_STEP] = -1,
                                   [HOP_COMPUTE] = -1,
                                   [HOP_CONSTANT] = WAYPOINT_SET,
                                   [HOP_OBJECT] = -1,
                                   [HOP_LIBRARY] = WAYPOINT_RETURNED,
                                   [HOP_UNWRITTEN] = -1,
                                   [HOP_UNSET] = WAYPOINT_NOT_SET};
    vec_each (hop, trail)
        if ((!last || hop <= last) && kinds[hop->kind] >= 0)
            add_waypoint(finder, kinds[hop->kind], hop->age);
}

static unsigned intake_depth(struct finder *finder, const trail_t *trail)
{
    const struct hop *intake = trail_find(trail, INTAKES);
    return intake ? blame_depth(&finder->blame, intake->age) : 1;
}

/* A NULL or wild pointer, or a zero divisor. If a call gave it to the function at fault, that call
 * lacks its check.
 */
static void examine_invalid(struct finder *finder, const trail_t *trail, enum flaw flaw)
{
    struct origin *origin = finder->origin;
    origin->flaw = flaw;
    origin->depth = intake_depth(finder, trail);
    add_waypoints(finder, trail, NULL);
    const struct hop *call = trail_find(trail, HOP(RETURN) | HOP(LIBRARY));
    if (call && !moment_at(finder, call->age)->is_nested &&
        moment_at(finder, call->age)->level <=
            moment_at(finder, trail_find(trail, INTAKES)->age)->level) {
        origin->source = blame_position_in_caller(&finder->blame, call->age);
        origin->is_conclusive = true;
    }
}

static void examine_unset(struct finder *finder, const struct hop *unset)
{
    struct origin *origin = finder->origin;
    const struct moment *call = moment_at(finder, unset->age);
    origin->flaw = FLAW_UNSET;
    origin->is_conclusive = true;
    /* With no call to blame, the variable is known by its function, which the call entered. */
    size_t age = call->opens_frame ? unset->age - 1 : unset->age;
    origin->source = moment_place(moment_at(finder, age));
    add_waypoint(finder, WAYPOINT_NOT_SET, age);
}

static void examine_freed(struct finder *finder, const trail_t *trail)
{
    struct history *history = &finder->blame.history;
    struct origin *origin = finder->origin;
    origin->flaw = FLAW_FREED;
    origin->depth = intake_depth(finder, trail);
    size_t age = fault_find_free(history, finder->crash->address);
    if (!age)
        return;
    add_waypoint(finder, WAYPOINT_FREED, age);
    /* Wrappers of free() only pass the pointer on; the one who fetched it decided. */
    AUTO_VEC trail_t freed = {0};
    trail_follow(history, age, trail_register(moment_at(finder, age), RDI, 8), TRAIL_POINTER,
                 &freed);
    const struct hop *intake = trail_find(&freed, INTAKES);
    origin->source =
        hash_number(moment_place(moment_at(finder, age)),
                    intake ? blame_position_in_caller(&finder->blame, intake->age) : 0);
    origin->is_conclusive = true;
    add_waypoints(finder, trail, NULL);
}

/* The program stopped itself. The values that its last test compared say on whose behalf. */
static void examine_condition(struct finder *finder)
{
    enum { COMPARE_DISTANCE = 8 };
    struct origin *origin = finder->origin;
    size_t decision = blame_last_decision(&finder->blame, 1);
    origin->flaw = FLAW_CONDITION;
    if (!decision)
        return;
    origin->depth = blame_depth(&finder->blame, decision);
    add_waypoint(finder, WAYPOINT_TESTED, decision);
    const struct moment *test = NULL;
    size_t age = decision;
    while (++age < decision + COMPARE_DISTANCE && (test = moment_at(finder, age)) &&
           test->effect->operation != OPERATION_COMPARE)
        ;
    for (size_t i = 0; test && test->effect->operation == OPERATION_COMPARE && i < 2; i++) {
        struct operand operand = test->effect->sources[i];
        if (operand.kind != OPERAND_REGISTER && operand.kind != OPERAND_MEMORY)
            continue;
        AUTO_VEC trail_t trail = {0};
        trail_follow(&finder->blame.history, age, trail_operand(test, operand, 0), TRAIL_NUMBER,
                     &trail);
        origin->depth = MAX(origin->depth, intake_depth(finder, &trail));
        add_waypoints(finder, &trail, trail_find(&trail, INTAKES));
    }
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static bool is_far(const struct finder *finder, const struct hop *offset)
{
    bool is_wild = finder->crash->signal != 0;
    bool lands_at_fault = finder->crash->address - offset->value < FAR_OFFSET;
    return (offset->amount < 0 || offset->amount >= FAR_OFFSET) && (is_wild || lands_at_fault);
}

static bool is_error_code(const trail_t *number)
{
    const struct hop *end = trail_find(number, ENDS);
    return end && end->kind == HOP_CONSTANT && (int32_t)end->value < 0 &&
           !trail_find(number, HOP(STEP));
}

/* A counter is made of constants alone. It walks a buffer, and is not what went wrong. */
static bool is_counter(const trail_t *number)
{
    const struct hop *end = trail_find(number, ENDS);
    return end && end->kind == HOP_CONSTANT && !is_error_code(number) &&
           !trail_find(number, HOP(RETURN));
}

/* The offset that took the pointer far from its object, or else the last that came from data.
 * Fills `number` with its trail. */
static const struct hop *find_culprit(struct finder *finder, const struct fault *fault,
                                      trail_t *number)
{
    enum { MAX_CANDIDATES = 4 };
    struct history *history = &finder->blame.history;
    const struct hop *farthest = NULL, *candidates[MAX_CANDIDATES + 1];
    size_t count = 0;
    vec_each (hop, &fault->value)
        if (hop->kind == HOP_OFFSET && is_far(finder, hop) &&
            (!farthest || magnitude(hop->amount) > magnitude(farthest->amount)))
            farthest = hop;
    if (farthest)
        candidates[count++] = farthest;
    if (fault->has_length)
        candidates[count++] = &fault->length;
    const struct hop *intake = trail_find(&fault->value, INTAKES);
    vec_each (hop, &fault->value)
        if (hop->kind == HOP_OFFSET && count < MAX_CANDIDATES &&
            (!intake || hop < intake || moment_at(finder, intake->age)->is_nested ||
             intake->kind == HOP_RETURN))
            candidates[count++] = hop;
    for (size_t i = 0; i < count; i++) {
        number->count = 0;
        trail_follow(history, candidates[i]->age, candidates[i]->offset, TRAIL_NUMBER, number);
        if (!is_counter(number))
            return candidates[i];
    }
    return NULL;
}

/* A record decoder stores one field of many records; its callers are the ones to check them. */
static bool fills_table(struct finder *finder, const struct hop *store)
{
    const struct moment *first = moment_at(finder, store->age), *other;
    uint64_t address = effect_address(first->effect, &first->step);
    if (instruction_is_call(first->step.instruction)) /* memcpy() */
        return true;
    for (size_t age = store->age > PENDING_STEPS ? store->age - PENDING_STEPS : 0;
         age < store->age + PENDING_STEPS && (other = moment_at(finder, age)); age++)
        if (other->effect == first->effect &&
            effect_address(other->effect, &other->step) != address)
            return true;
    return false;
}

static void find_producer(struct finder *finder, const trail_t *number)
{
    const struct hop *intake = trail_find(number, INTAKES), *store = trail_find(number, HOP(STORE));
    if (!intake || (intake->kind == HOP_LOAD && !store))
        return;
    const struct hop *producer = intake->kind == HOP_LOAD ? store : intake;
    finder->origin->producer = blame_position(&finder->blame, producer->age);
    finder->origin->producer_fills_table = producer == store && fills_table(finder, store);
}

static uint64_t address_at(struct finder *finder, const struct hop *hop)
{
    const struct moment *moment = moment_at(finder, hop->age);
    return effect_address(moment->effect, &moment->step);
}

/* A cursor is a number in memory that was last set to itself plus a constant. */
static bool is_cursor(struct finder *finder, const trail_t *trail)
{
    const struct hop *store = trail_find(trail, HOP(STORE));
    return store && store + 2 <= vec_last(trail) && store[1].kind == HOP_STEP &&
           store[2].kind == HOP_LOAD && address_at(finder, store) == address_at(finder, store + 2);
}

/* An array whose size was multiplied out, and which a loop then sweeps from its start to past its
 * end, is too small: the fault lies with its allocation. Identifies that by the calls that returned
 * it. */
static uint64_t find_undersized(struct finder *finder, const trail_t *pointer)
{
    struct history *history = &finder->blame.history;
    const struct hop *end = trail_find(pointer, ENDS), *store = trail_find(pointer, HOP(STORE));
    if (!end || end->kind != HOP_LIBRARY)
        return 0;
    for (const struct hop *hop = store ?: end; hop < end; hop++)
        if (hop->kind == HOP_STEP || hop->kind == HOP_OFFSET) /* a cursor, not a sweep */
            return 0;
    AUTO_VEC trail_t size = {0};
    trail_follow(history, end->age, trail_register(moment_at(finder, end->age), RDI, 8),
                 TRAIL_NUMBER, &size);
    bool is_product = false;
    vec_each (hop, &size)
        is_product |= hop->kind == HOP_COMPUTE && hop < trail_find(&size, INTAKES) &&
                      moment_at(finder, hop->age)->effect->operation == OPERATION_MULTIPLY;
    uint64_t chain = moment_place(moment_at(finder, end->age));
    vec_each (hop, pointer)
        if (hop->kind == HOP_RETURN)
            chain = hash_number(chain, moment_place(moment_at(finder, hop->age)));
    return is_product ? chain : 0;
}

/* A walk off the end of a buffer. It belongs to the code that drives the walk. */
static void examine_overrun(struct finder *finder, const trail_t *pointer, unsigned depth,
                            bool may_be_reader)
{
    struct origin *origin = finder->origin;
    origin->depth = may_be_reader ? blame_skip_helpers(&finder->blame, depth) : depth;
    origin->is_blind = depth > 1;
    size_t decision = blame_last_decision(&finder->blame, origin->depth);
    if (decision && origin->depth > 1 && blame_depth(&finder->blame, decision) == origin->depth)
        origin->stretch = hash_number(moment_place(moment_at(finder, decision)),
                                      moment_place(moment_at(finder, decision - 1)));
    if (!finder->crash->signal)
        origin->object = find_undersized(finder, pointer);
    add_waypoints(finder, pointer, NULL);
}

static void examine_offset(struct finder *finder, const struct fault *fault,
                           const struct hop *culprit, const trail_t *number)
{
    struct origin *origin = finder->origin;
    struct blame *blame = &finder->blame;
    const struct hop *store = trail_find(&fault->value, HOP(STORE)),
                     *intake = trail_find(number, INTAKES);
    bool is_length = culprit == &fault->length;
    origin->flaw = culprit->amount < 0 && is_error_code(number) ? FLAW_ERROR_CODE : FLAW_BOUNDS;
    origin->is_conclusive = is_length || is_far(finder, culprit);
    if (!is_length)
        add_waypoints(finder, &fault->value, culprit);
    add_waypoint(finder, WAYPOINT_ADDED, culprit->age);
    add_waypoints(finder, number, NULL);
    /* Code that stores a bad pointer for others to use has broken its own invariant. */
    if (!is_length && store && store < culprit &&
        moment_at(finder, store->age)->level == moment_at(finder, culprit->age)->level && intake &&
        intake->age > culprit->age &&
        (moment_at(finder, store->age)->is_nested || blame_depth(blame, store->age) > 1) &&
        origin->is_conclusive) {
        origin->source = origin->producer = blame_position(blame, culprit->age);
        return;
    }
    origin->source = hash_number(blame_position_in_caller(blame, culprit->age),
                                 intake ? blame_position_in_caller(blame, intake->age) : 0);
    size_t anchor =
        intake && intake->kind != HOP_CONSTANT ? history_anchor(&blame->history, intake->age) : 0;
    origin->intake = anchor ? moment_place(moment_at(finder, anchor)) : 0;
    origin->depth = MAX(blame_depth(blame, culprit->age), intake_depth(finder, number));
    origin->is_blind = blame_depth(blame, culprit->age) > 1;
    const struct source_frame *adder =
        program_own_frame(blame->program, moment_place(moment_at(finder, culprit->age)));
    origin->function = adder && origin->is_blind ? hash_text(0, adder->function) : 0;
    if (origin->flaw == FLAW_BOUNDS)
        find_producer(finder, number);
}

static void examine_bounds(struct finder *finder, const struct fault *fault)
{
    AUTO_VEC trail_t number = {0};
    const struct hop *culprit = find_culprit(finder, fault, &number);
    const struct hop *intake = trail_find(&fault->value, INTAKES);
    finder->origin->flaw = FLAW_BOUNDS;
    size_t offsets = 0;
    vec_each (hop, &fault->value)
        offsets += hop->kind == HOP_OFFSET && hop->amount;
    bool walks = culprit && !is_far(finder, culprit) && culprit != &fault->length &&
                 (is_cursor(finder, &number) || offsets > 2);
    const struct hop *end = trail_find(&fault->value, ENDS);
    if (!culprit && !offsets &&
        (finder->crash->signal ||
         (end && end->kind == HOP_UNWRITTEN && trail_find(&fault->value, HOP(RETURN))))) {
        examine_invalid(finder, &fault->value, FLAW_WILD);
    } else if (culprit && !walks) {
        examine_offset(finder, fault, culprit, &number);
    } else if (culprit && is_cursor(finder, &number)) {
        examine_overrun(finder, &fault->value, intake_depth(finder, &number), true);
    } else {
        unsigned depth = intake_depth(finder, &fault->value);
        examine_overrun(finder, &fault->value,
                        culprit ? MIN(depth, blame_depth(&finder->blame, culprit->age)) : depth,
                        intake && intake->kind == HOP_LOAD && !finder->crash->signal);
    }
}

static bool starts_from_null(const struct finder *finder, const trail_t *pointer)
{
    /* A zero that was computed is garbage that happens to be small. */
    bool is_null = false;
    vec_each (hop, pointer) {
        if (is_null && hop->kind == HOP_COMPUTE)
            return false;
        is_null |= !hop->value;
    }
    return is_null || crash_is(finder->crash, KIND_NULL);
}

static void examine_pointer(struct finder *finder, const struct fault *fault)
{
    const struct hop *end = trail_find(&fault->value, ENDS | HOP(COMPUTE));
    if (end && end->kind == HOP_UNSET && !trail_find(&fault->value, HOP(RETURN)))
        examine_unset(finder, end);
    else if (starts_from_null(finder, &fault->value))
        examine_invalid(finder, &fault->value, FLAW_NULL);
    else if (crash_is(finder->crash, "heap-use-after-free") ||
             crash_is(finder->crash, "double-free"))
        examine_freed(finder, &fault->value);
    else
        examine_bounds(finder, fault);
}

static bool tests_for_null(const struct moment *moment)
{
    struct operand operand = moment->effect->sources[0];
    return moment->effect->operation == OPERATION_COMPARE && operand.size == 8 &&
           (operand.kind == OPERAND_MEMORY ||
            (operand.reg < FIRST_VECTOR && !moment->step.registers[operand.reg]));
}

/* Calls, in the frames of the crash's stack, that returned 0 with no test of it since. */
static void find_unchecked(struct finder *finder)
{
    size_t count = 0;
    bool tested = false;
    const struct moment *moment;
    for (size_t age = 1;
         age < PENDING_STEPS && count < ORIGIN_UNCHECKED && (moment = moment_at(finder, age));
         age++) {
        const struct moment *next = moment_at(finder, age - 1);
        tested = !moment->opens_frame && (tested || (!moment->is_nested && tests_for_null(moment)));
        size_t call = moment->returns && !next->is_nested && !tested &&
                              !next->step.registers[RAX] && moment->level
                          ? history_anchor(&finder->blame.history, age)
                          : 0;
        if (call)
            finder->origin->unchecked[count++] = blame_position_in_caller(&finder->blame, call);
    }
}

/* A length that has wrapped around shows in the loop conditions that it defeats. */
static void find_wrapped(struct finder *finder)
{
    enum { TESTS = 4 };
    const struct moment *moment;
    for (size_t age = 1, tests = 0;
         tests < TESTS && age < PENDING_STEPS && (moment = moment_at(finder, age)); age++) {
        const struct effect *effect = moment->effect;
        if (moment->is_nested || effect->operation != OPERATION_COMPARE ||
            effect->sources[0].size < 4 ||
            blame_depth(&finder->blame, age) != finder->origin->depth)
            continue;
        tests++;
        if ((int64_t)trail_operand(moment, effect->sources[0], 0).value < 0) {
            finder->origin->wrapped = moment_place(moment);
            return;
        }
    }
}

static void examine(struct finder *finder)
{
    const struct crash *crash = finder->crash;
    if (crash->signal == SIGABRT || crash->signal == SIGILL || crash->signal == SIGTRAP) {
        examine_condition(finder);
        return;
    }
    struct fault fault;
    fault_find(&finder->blame.history, crash, &fault);
    if (crash->signal == SIGFPE)
        examine_invalid(finder, &fault.value, FLAW_DIVISOR);
    else if (fault.value.count)
        examine_pointer(finder, &fault);
    vec_free(&fault.value);
    find_unchecked(finder);
    if (finder->origin->flaw == FLAW_BOUNDS)
        find_wrapped(finder);
}

struct error *origin_trace(struct runner *runner, const bytes_t *input, const struct crash *crash,
                           struct origin *ret)
{
    enum { STEPPING_MARGIN = 4 }; /* on the timeout */
    memset(ret, 0, sizeof *ret);
    ret->depth = 1;
    if (crash_is(crash, KIND_STACK_OVERFLOW))
        return NULL;
    struct target *target = runner_target(runner);
    const struct run *run;
    TRY(runner_run(
        runner,
        &(struct run_request){input, RUN_STEPPED, target->options.timeout * STEPPING_MARGIN},
        &run));
    struct finder finder = {{{runner}, target->program}, &run->crash, ret};
    if (run->outcome == OUTCOME_CRASH && crash_confirms(&run->crash, crash, target->program) &&
        moment_at(&finder, 0))
        examine(&finder);
    history_free(&finder.blame.history);
    return NULL;
}
