/* A missing check belongs where the bad value is made or taken in, not where it finally faults. So
 * each kind of flaw follows its value back to that point. docs/design.md gives the reasons. */
#include "base/hash.h"
#include "origin/finder.h"

#include <signal.h>
#include <sys/wait.h>

/* Whether the hop loads a local variable by its address, and not a field of a structure that was
 * passed down. */
static bool is_by_reference(struct finder *finder, const struct hop *hop)
{
    enum { STACK_SIZE = 8 << 20 };
    const struct moment *moment = moment_at(finder, hop->age);
    if (hop->kind != HOP_LOAD ||
        effect_address(moment->effect, &moment->step) - moment->step.registers[RSP] >= STACK_SIZE)
        return false;
    AUTO_VEC trail_t address = {0};
    trail_follow_address(&finder->blame.history, hop->age, &address);
    bool was_moved = false;
    vec_each (step, &address) {
        if (step->kind == HOP_LOAD || (step->kind == HOP_ARGUMENT && was_moved))
            return false;
        was_moved |= step->kind != HOP_ARGUMENT;
    }
    return true;
}

/* An argument is handed down, not taken in, even if it goes by reference. */
static const struct hop *find_intake(struct finder *finder, const trail_t *trail)
{
    vec_each (hop, trail)
        if (INTAKES >> hop->kind & 1 &&
            !(hop < vec_last(trail) && hop[1].kind == HOP_STORE && is_by_reference(finder, hop)))
            return hop;
    return NULL;
}

/* A NULL or wild pointer, or a zero divisor. If a call gave it to the function at fault, that call
 * lacks its check. If a mere accessor fetched it, the accessor's caller does. */
static void examine_invalid(struct finder *finder, const trail_t *trail, enum flaw flaw)
{
    struct origin *origin = finder->origin;
    const struct hop *intake = find_intake(finder, trail),
                     *call = trail_find(trail, HOP(RETURN) | HOP(LIBRARY));
    origin->flaw = flaw;
    origin->depth = intake ? blame_depth(&finder->blame, intake->age) : 1;
    add_waypoints(finder, trail, NULL);
    if (call && intake && !moment_at(finder, call->age)->is_nested &&
        moment_at(finder, call->age)->level <= moment_at(finder, intake->age)->level) {
        origin->source = blame_position_in_caller(&finder->blame, call->age);
        origin->is_conclusive = true;
    } else if (intake && intake->kind == HOP_LOAD && origin->depth == 1) {
        origin->depth = blame_skip_helpers(&finder->blame, 1);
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
    origin->source = place_at(finder, age);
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
    origin->source = hash_number(
        place_at(finder, age), intake ? blame_position_in_caller(&finder->blame, intake->age) : 0);
    origin->is_conclusive = true;
    add_waypoints(finder, trail, NULL);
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
    else if (!examine_bounds(finder, fault))
        examine_invalid(finder, &fault->value, FLAW_WILD);
}

static void examine(struct finder *finder, int status)
{
    const struct crash *crash = finder->crash;
    /* UBSan, MSan and TSan report at the operation that is itself at fault, and then abort. */
    if (!crash->signal && WIFSIGNALED(status)) {
        finder->origin->flaw = FLAW_CONDITION;
        return;
    }
    if (crash->signal == SIGABRT || crash->signal == SIGILL || crash->signal == SIGTRAP ||
        crash_is(crash, KIND_EXIT)) {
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
    finder->origin->is_in_helper =
        finder->origin->depth > 1 && blame_skip_helpers(&finder->blame, 1) > 1;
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
        examine(&finder, run->status);
    history_free(&finder.blame.history);
    return NULL;
}
