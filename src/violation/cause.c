/* Runs an input again, and hands it to the file that knows its kind of failure. */
#include "base/hash.h"
#include "run/bounded.h"
#include "violation/finder.h"
#include "violation/leak.h"
#include "violation/limits.h"

#include <signal.h>
#include <sys/wait.h>

/* The failures whose evidence no slice holds. MSan's lies in its shadow memory. */
static bool examine_report(struct finder *finder)
{
    const struct crash *crash = &finder->run->crash;
    if (crash->sanitizer == SANITIZER_UNDEFINED && crash->frame_count)
        return false;
    if (crash->sanitizer == SANITIZER_MEMORY && crash_is(crash, "use-of-uninitialized-value"))
        uninitialized_examine(finder);
    else if (!crash->signal && crash->sanitizer != SANITIZER_ADDRESS &&
             WIFSIGNALED(finder->run->status))
        finder->cause->flaw = FLAW_CONDITION;
    else
        return false;
    return true;
}

static struct error *examine(struct history *history, const struct run *run, struct cause *ret)
{
    struct finder finder = {history_whole(history), ret, history, run};
    const struct thread *thread = history->thread;
    const struct site *last = &history->sites.items[thread->last_site],
                      *arrival = last->flags & IS_CHECK
                                     ? &history->sites.items[thread->last_own_site]
                                     : last;
    ret->arrival = arrival->place;
    ret->arrivals = arrival->count;
    ret->has_gap = history->has_forgotten;
    if (examine_report(&finder))
        return NULL;
    AUTO(slice_free) struct slice slice;
    TRY(history_slice(history, run, &slice));
    if (slice.values.count)
        cause_examine(&slice, ret);
    if (slice.failed_test && !slice.check.kind && !ret->violation.kind &&
        !slice_find_reporter(&slice))
        oracle_examine(&finder);
    return NULL;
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
        ret->depth = CRASH_BLIND_DEPTH;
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
    if (crash->sanitizer == SANITIZER_THREAD && crash->other) {
        race_examine(ret, crash, runner_target(runner)->program);
        return NULL;
    }
    const struct run *run;
    struct history *history;
    TRY(history_record_crash(runner, input, &run, &history));
    uint64_t blocks = run->length;
    ret->is_too_long = run->outcome == OUTCOME_TIMEOUT;
    if (history && run->outcome == OUTCOME_CRASH && !run->is_in_generated_code &&
        crash_confirms(&run->crash, crash, runner_target(runner)->program))
        TRY(examine(history, run, ret));
    ret->blocks = blocks;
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

const struct link *cause_link_at(const struct cause *cause, place_t place)
{
    each_link (link, cause)
        if (link->side == SIDE_POINTER && link->point.place == place)
            return link;
    return NULL;
}

/* GCC gives a sanitizer's report the line of whatever code lies before it, so the check that led
 * there counts. */
struct spot cause_site(const struct cause *cause, const struct crash *fault,
                       struct program *program)
{
    place_t place = fault->frames[0], next = program_after(program, cause->arrival);
    const struct instruction *report = program_instruction_at(program, place),
                             *check = program_instruction_at(program, next);
    if (!report || !(report->flags & CALLS_REPORT) || !check || !(check->flags & IS_CHECK))
        return (struct spot){place};
    const struct source_frame *own = program_own_frame(program, next);
    return (struct spot){own && own->line ? next : place};
}

uint64_t cause_signature(const struct cause *cause)
{
    uint64_t hash = hash_number((uint64_t)cause->flaw << 32 | cause->depth, cause->test);
    hash = hash_number(hash, cause->violation.key);
    for (size_t i = 0; i < MIN(cause->stray.frame_count, cause->depth); i++)
        hash = hash_number(hash, cause->stray.frames[i]);
    hash = hash_number(hash, cause->is_produced_in_bulk ? 0 : cause->producer);
    return hash_number(hash, cause->candidate_count ? cause->candidates[0].key : 0);
}
