/* A missing check belongs where the bad value is made or taken in, not where it finally faults. So
 * each kind of flaw follows its values back to that point. docs/design.md gives the reasons. */
#include "base/hash.h"
#include "cause/finder.h"
#include "cause/leak.h"
#include "cause/limits.h"
#include "run/bounded.h"

#include <signal.h>
#include <sys/wait.h>

enum { BLIND_DEPTH = 5 };

static bool starts_from_null(const struct finder *finder, const trail_t *pointer)
{
    /* A zero that was computed is garbage that happens to be small. */
    bool is_null = false;
    vec_each (id, pointer) {
        const struct value *value = value_at(finder->history, *id);
        if (is_null && value->kind == VALUE_COMPUTED)
            return false;
        is_null |= value->flags & HAS_BITS && !value->bits;
    }
    return is_null;
}

/* An overrun may well land in some other block that was freed. */
static bool is_stale(const struct finder *finder, const trail_t *pointer)
{
    const struct crash *crash = &finder->run->crash;
    const struct value *object = value_at(finder->history, *vec_last(pointer));
    return crash_is(crash, "double-free") ||
           (crash_is(crash, "heap-use-after-free") &&
            (object->kind != VALUE_BLOCK || object->bits == finder->run->block.start));
}

static void examine_pointer(struct finder *finder, const trail_t *pointer)
{
    const struct history *history = finder->history;
    value_id event = map_get(&history->blocks, finder->run->block.start);
    value_id unset = trail_find(history, pointer, KIND(UNSET) | KIND(COMPUTED));
    if (value_is(history, unset, KIND(UNSET)) && !site_of(history, unset)->is_library_call)
        invalid_examine(finder, pointer, FLAW_UNSET);
    else if (starts_from_null(finder, pointer))
        invalid_examine(finder, pointer, FLAW_NULL);
    else if (is_stale(finder, pointer))
        lifetime_examine(finder, pointer, value_is(history, event, KIND(FREE)) ? event : 0);
    else if (crash_is(&finder->run->crash, "bad-free") || !bounds_examine(finder, pointer))
        invalid_examine(finder, pointer, FLAW_WILD);
}

static void examine(struct finder *finder)
{
    struct history *history = finder->history;
    const struct crash *crash = &finder->run->crash;
    struct cause *cause = finder->cause;
    const struct site *last = &history->sites.items[history->thread->last_site];
    const struct site *arrival =
        last->flags & IS_CHECK ? &history->sites.items[history->thread->last_own_site] : last;
    cause->arrival = site_place(arrival);
    cause->arrivals = arrival->count;
    blame_list_tests(history, &finder->tests);
    if (crash->sanitizer == SANITIZER_UNDEFINED && crash->frame_count)
        return undefined_examine(finder);
    if (crash->sanitizer == SANITIZER_MEMORY && crash_is(crash, "use-of-uninitialized-value"))
        return uninitialized_examine(finder);
    /* But for ASan's, any other report that ends in an abort is of the operation at fault. */
    if (!crash->signal && crash->sanitizer != SANITIZER_ADDRESS &&
        WIFSIGNALED(finder->run->status)) {
        cause->flaw = FLAW_CONDITION;
        return;
    }
    if (crash->signal == SIGABRT || crash->signal == SIGILL || crash->signal == SIGTRAP ||
        crash_is(crash, KIND_EXIT))
        return condition_examine(finder);
    finder->fault = fault_find(history, crash);
    bool divides = crash_is(crash, KIND_DIVISION);
    AUTO_VEC trail_t trail = {0};
    trail_follow(history, finder->fault.value, divides ? TRAIL_NUMBER : TRAIL_POINTER, &trail);
    if (trail.count && divides)
        invalid_examine(finder, &trail, FLAW_DIVISOR);
    else if (trail.count)
        examine_pointer(finder, &trail);
    if (trail.count)
        fault_add_operands(finder, &trail);
    cause->helpers = MIN(blame_skip_helpers(history, 1), cause->depth) - 1;
}

static struct error *find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                          struct cause *ret)
{
    memset(ret, 0, sizeof *ret);
    ret->depth = 1;
    if (crash_is(crash, KIND_STACK_OVERFLOW))
        return NULL;
    /* A runtime with no symbols passes for own code: it fills the last steps, and top frames. */
    if (crash->sanitizer & SANITIZER_ADDRESS & ~runner_target(runner)->sanitizers) {
        ret->depth = BLIND_DEPTH;
        return NULL;
    }
    if (crash_is_thrown(crash))
        TRY(thrown_find(runner, input, crash, ret));
    if (ret->flaw)
        return NULL;
    if (crash_outcome(crash) == OUTCOME_TIMEOUT)
        return loop_find(runner, input, crash, ret);
    if (crash_outcome(crash) == OUTCOME_OOM)
        return memory_find(runner, input, crash, ret);
    if (crash_is(crash, KIND_LEAK))
        return leak_find(runner, input, crash, ret);
    struct finder finder = {.cause = ret};
    if (crash->sanitizer == SANITIZER_THREAD && crash->other) {
        race_examine(&finder, crash, runner_target(runner)->program);
        return NULL;
    }
    struct run stand_in;
    TRY(history_record(runner, input, &finder.run, &finder.history));
    ret->blocks = finder.run->length;
    ret->is_too_long = finder.run->outcome == OUTCOME_TIMEOUT;
    if (finder.history && finder.run->outcome == OUTCOME_CRASH &&
        crash_confirms(&finder.run->crash, crash, runner_target(runner)->program)) {
        TRY(stray_rewind(&finder, &stand_in));
        if (finder.history)
            examine(&finder);
        ret->has_gap |= finder.history && finder.history->has_forgotten;
    }
    vec_free(&finder.tests);
    return NULL;
}

/* Grouping, reducing and explaining ask for the same causes, and stepping is the dearest work. */
struct error *cause_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         struct cause *ret)
{
    enum { REMEMBERED = 2048 };
    struct target *target = runner_target(runner);
    uint64_t key = hash_bytes(crash_hash(crash), input->items, input->count);
    pthread_mutex_lock(&target->lock);
    const struct cause *known = (const struct cause *)map_get(&target->causes, key);
    pthread_mutex_unlock(&target->lock);
    if (known) {
        memcpy(ret, known, sizeof *ret);
        return NULL;
    }
    size_t cuts = bounded_cuts();
    TRY(find(runner, input, crash, ret));
    ret->is_cut = bounded_cuts() > cuts;
    if (ret->is_cut)
        return NULL;
    pthread_mutex_lock(&target->lock);
    if (ret->flaw && target->causes.count < REMEMBERED && !map_find(&target->causes, key))
        *map_at(&target->causes, key) = (uintptr_t)xmemdup(ret, sizeof *ret);
    pthread_mutex_unlock(&target->lock);
    return NULL;
}

uint64_t cause_signature(const struct cause *cause)
{
    uint64_t hash = hash_number((uint64_t)cause->flaw << 32 | cause->depth, cause->test);
    hash = hash_number(hash, cause->identity);
    for (size_t i = 0; i < MIN(cause->stray.frame_count, cause->depth); i++)
        hash = hash_number(hash, cause->stray.frames[i]);
    hash = hash_number(hash, cause->is_produced_in_bulk ? 0 : cause->producer);
    return hash_number(hash, cause->fix_count ? cause->fixes[0].key : 0);
}
