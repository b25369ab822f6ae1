#include "run/judge.h"

#include "run/failure.h"

enum {
    RATE_RUNS = 32,
    PLAIN_TRIES = 3,
    TIMEOUT_MARGIN = 2,
    FIRST_RUN_HASTE = 4,
    HANG_HASTE = 10,
    TRACING_MARGIN = 10, /* the most that the copy is expected to slow a run down */
};

struct judging {
    struct runner *runner;
    const bytes_t *input;
    struct judge_options options;
    struct judgement *judgement;
    bool skips_loops; /* in the first run */
};

void judgement_free(struct judgement *judgement)
{
    vec_free(&judgement->graph);
    vec_free(&judgement->tail);
}

struct error *judge_until_bug(struct runner *runner, const struct run_request *request,
                              unsigned tries, const struct run **ret)
{
    do
        TRY(runner_run(runner, request, ret));
    while (tries-- > 1 && (*ret)->outcome == OUTCOME_PASSED);
    return NULL;
}

unsigned judge_tries_for(double rate)
{
    return rate < 1 ? (unsigned)(8 / MAX(rate, 1.0 / RATE_RUNS)) : PLAIN_TRIES;
}

double judge_plain_timeout(const struct target *target)
{
    return target->options.timeout * TIMEOUT_MARGIN;
}

double judge_first_timeout(const struct target *target)
{
    return target->options.timeout / FIRST_RUN_HASTE;
}

double judge_hasty_timeout(const struct target *target)
{
    static const double ENOUGH_TO_START = 0.1;
    double timeout = target->options.timeout;
    return MAX(timeout / HANG_HASTE, MIN(timeout / FIRST_RUN_HASTE, ENOUGH_TO_START));
}

static void accept_run(struct judging *judging, const struct run *run, enum run_mode mode)
{
    struct judgement *judgement = judging->judgement;
    judgement->outcome = run->outcome;
    judgement->rate = outcome_is_finding(run->outcome);
    judgement->mode = mode;
    judgement->crash = run->crash;
    judgement->status = run->status;
    judgement->took_input = run->took_input;
    failure_last_words(run, judgement->problem, sizeof judgement->problem);
    judgement->length = run->length;
    judgement->seconds = run->seconds;
    vec_assign(&judgement->graph, run->graph.items, run->graph.count);
    vec_assign(&judgement->tail, run->tail.items, run->tail.count);
}

static struct run_request request_for(const struct judging *judging, enum run_mode mode)
{
    const struct target *target = runner_target(judging->runner);
    bool has_margin = !judging->options.may_hang && mode != RUN_TRACED;
    return (struct run_request){judging->input, mode, has_margin ? judge_plain_timeout(target) : 0};
}

/* One fresh run has crashed, after `misses` that passed. Stops after `trusted` more if all crash.
 */
static struct error *measure_rate(struct judging *judging, unsigned trusted, unsigned misses)
{
    judging->options.may_hang = false;
    struct run_request request = request_for(judging, RUN_PLAIN);
    unsigned crashes = 1, runs = 1 + misses;
    for (const struct run *run; runs < (crashes == runs ? trusted + 1 : RATE_RUNS); runs++) {
        TRY(runner_run(judging->runner, &request, &run));
        if (run->outcome == OUTCOME_TIMEOUT || run->outcome == OUTCOME_ERROR)
            break;
        crashes += run->outcome == OUTCOME_CRASH;
        if (run->outcome == OUTCOME_CRASH)
            judging->judgement->seconds = MIN(judging->judgement->seconds, run->seconds);
    }
    judging->judgement->rate = (double)crashes / runs;
    judging->judgement->outcome = crashes < runs ? OUTCOME_FLAKY : OUTCOME_CRASH;
    return NULL;
}

static enum run_mode plain_mode(const struct judging *judging)
{
    return judging->options.finds_leaks && runner_target(judging->runner)->can_find_leaks
               ? RUN_LEAKS
               : RUN_PLAIN;
}

/* Starts fresh processes until one does not pass, or `passes` have. *ret is the last run. */
static struct error *run_afresh(struct judging *judging, enum run_mode mode, unsigned passes,
                                unsigned *misses, const struct run **ret)
{
    struct run_request request = request_for(judging, mode);
    for (*misses = 0;; ++*misses) {
        TRY(runner_run(judging->runner, &request, ret));
        if ((*ret)->outcome != OUTCOME_PASSED ||
            *misses + 1 >= MAX(passes, judging->options.least_passes))
            return NULL;
    }
}

static void accept_plain_run(struct judging *judging, const struct run *run)
{
    accept_run(judging, run, run->outcome == OUTCOME_LEAK ? RUN_LEAKS : RUN_PLAIN);
}

/* Whether the plain run's stack is the copy's without its first frames, as where an unwinder went
 * by frame pointers and skipped the caller of generated code. */
static bool is_end_of(const struct crash *plain, const struct crash *traced,
                      struct program *program)
{
    if (!plain->frame_count || plain->frame_count >= traced->frame_count ||
        !crash_is(plain, traced->kind))
        return false;
    const place_t *end = traced->frames + (traced->frame_count - plain->frame_count);
    for (size_t i = 0; i < plain->frame_count; i++)
        if (program_instruction(program, plain->frames[i]) != program_instruction(program, end[i]))
            return false;
    return true;
}

/* The better of the two stacks stands. */
static bool copy_stands(const struct crash *plain, const struct crash *traced,
                        struct program *program)
{
    if (plain->frame_count && !traced->frame_count)
        return false;
    return crash_confirms(plain, traced, program) || is_end_of(plain, traced, program);
}

/* The copy has crashed, so it takes many passes to overrule it. */
static struct error *confirm_crash(struct judging *judging, unsigned trusted)
{
    struct judgement *judgement = judging->judgement;
    const struct run *run;
    unsigned misses;
    judging->options.may_hang = false;
    TRY(run_afresh(judging, RUN_PLAIN, RATE_RUNS, &misses, &run));
    if (run->outcome == OUTCOME_PASSED && plain_mode(judging) == RUN_LEAKS) {
        struct run_request request = request_for(judging, RUN_LEAKS);
        TRY(runner_run(judging->runner, &request, &run));
    } else if (run->outcome == OUTCOME_ERROR) { /* it failed too, and the copy tells how */
        return NULL;
    }
    if (run->outcome != OUTCOME_CRASH ||
        !copy_stands(&run->crash, &judgement->crash, runner_target(judging->runner)->program)) {
        accept_plain_run(judging, run);
        judgement->disagreed = true;
    }
    return judgement->outcome == OUTCOME_CRASH ? measure_rate(judging, trusted, misses) : NULL;
}

static struct error *judge_traced_crash(struct judging *judging, const struct run *run)
{
    /* Only a plain run tells whether an exception of Python's lies behind an exit or an abort. */
    bool may_be_python =
        runner_target(judging->runner)->has_python && crash_is_deliberate(&run->crash);
    if (judging->options.doubts_crash || may_be_python)
        return confirm_crash(judging, MAX(judging->options.retries / run_cost(run), 1));
    /* A crash with no own frame may well be the copy's doing. */
    return run->crash.frame_count ? NULL : confirm_crash(judging, 0);
}

/* Tells whether the stack was known. */
static bool look_up_hang(struct known_hangs *hangs, uint64_t stack, bool adds)
{
    if (!hangs)
        return false;
    pthread_mutex_lock(&hangs->lock);
    bool is_known =
        adds ? !map_add(&hangs->stacks, stack) : map_find(&hangs->stacks, stack) != NULL;
    pthread_mutex_unlock(&hangs->lock);
    return is_known;
}

/* The plain run broke a limit. Only the copy can tell in which loop, and it needs longer than the
 * first run had if that was too slow to be sure, or never came to the memory. */
static struct error *judge_limit(struct judging *judging, const struct run *plain)
{
    struct judgement *judgement = judging->judgement;
    enum outcome outcome = plain->outcome;
    bool is_long = judgement->length >= AGENT_LANE_BLOCKS && judgement->crash.is_in_loop;
    double first_timeout = judge_first_timeout(runner_target(judging->runner));
    bool is_stuck = plain->busy_until < first_timeout / 2; /* in one call, since before that stop */
    bool lacks_loop = judging->skips_loops && !judgement->crash.frame_count &&
                      judgement->length >= AGENT_LANE_BLOCKS;
    bool is_alike = judgement->outcome == outcome;
    if (judging->options.hangs)
        judging->options.hangs->has_any = true;
    uint64_t stack = crash_hash(&judgement->crash);
    bool is_enough = is_alike && !lacks_loop &&
                     (outcome == OUTCOME_OOM || is_long || is_stuck ||
                      look_up_hang(judging->options.hangs, stack, false));
    if (!is_enough) {
        accept_run(judging, plain, RUN_PLAIN);
        struct run_request traced = request_for(judging, RUN_TRACED);
        if (lacks_loop && is_alike && outcome == OUTCOME_TIMEOUT)
            traced.timeout = first_timeout;
        const struct run *run;
        TRY(runner_run(judging->runner, &traced, &run));
        if (!outcome_is_limit(run->outcome) ||
            (run->outcome != outcome && judgement->crash.sanitizer))
            return NULL;
        accept_run(judging, run, RUN_TRACED);
        if (run->outcome == OUTCOME_TIMEOUT && crash_hash(&run->crash) == stack)
            look_up_hang(judging->options.hangs, stack, true);
    }
    if (judgement->outcome != outcome)
        crash_set_limit(&judgement->crash, outcome);
    judgement->outcome = outcome;
    return NULL;
}

/* A fresh run has crashed where the copy showed `first`. Tries to get a trace of that crash. */
static struct error *trace_plain_crash(struct judging *judging, enum outcome first)
{
    struct judgement *judgement = judging->judgement;
    const struct target *target = runner_target(judging->runner);
    struct run_request traced = request_for(judging, RUN_TRACED);
    traced.skips_loops = true;
    if (first == OUTCOME_TIMEOUT)
        traced.timeout = judgement->seconds * TRACING_MARGIN + judge_plain_timeout(target);
    const struct run *run;
    TRY(judge_until_bug(judging->runner, &traced, judging->options.retries, &run));
    if (run->outcome == OUTCOME_CRASH &&
        copy_stands(&judgement->crash, &run->crash, target->program))
        accept_run(judging, run, RUN_TRACED);
    return NULL;
}

/* The copy showed `first`, which is no crash. */
static struct error *judge_quiet_run(struct judging *judging, enum outcome first)
{
    struct judgement *judgement = judging->judgement;
    const struct run *run;
    unsigned misses, retries = first == OUTCOME_TIMEOUT ? 0 : judging->options.retries;
    TRY(run_afresh(judging, plain_mode(judging), 1 + retries, &misses, &run));
    if (outcome_is_limit(run->outcome))
        return judge_limit(judging, run);
    accept_plain_run(judging, run);
    if (run->outcome != OUTCOME_CRASH)
        return NULL;
    if ((first == OUTCOME_PASSED || first == OUTCOME_TIMEOUT) && !crash_is_python(&run->crash))
        TRY(trace_plain_crash(judging, first));
    TRY(measure_rate(judging, first == OUTCOME_PASSED ? PLAIN_TRIES : 0, misses));
    judgement->disagreed = judgement->outcome == OUTCOME_CRASH && judgement->mode != RUN_TRACED;
    return NULL;
}

static struct error *judge_untraced(struct judging *judging)
{
    const struct run *run;
    unsigned misses, retries = judging->options.retries;
    TRY(run_afresh(judging, plain_mode(judging), 1 + retries, &misses, &run));
    accept_plain_run(judging, run);
    return run->outcome == OUTCOME_CRASH
               ? measure_rate(judging, judging->options.doubts_crash ? retries : 0, misses)
               : NULL;
}

struct error *judge_input(struct runner *runner, const bytes_t *input, struct judge_options options,
                          struct judgement *ret)
{
    struct judging judging = {runner, input, options, ret};
    struct target *target = runner_target(runner);
    ret->disagreed = ret->ignored_input = false;
    if (target->untraced_reason) {
        TRY(judge_untraced(&judging));
    } else {
        const struct run *run;
        judging.skips_loops = options.hangs && !options.hangs->has_any;
        TRY(runner_run(runner,
                       &(struct run_request){input, RUN_TRACED, judge_first_timeout(target),
                                             .skips_loops = judging.skips_loops},
                       &run));
        accept_run(&judging, run, RUN_TRACED);
        TRY(run->outcome == OUTCOME_CRASH ? judge_traced_crash(&judging, run)
                                          : judge_quiet_run(&judging, run->outcome));
    }
    ret->disagreed &= !crash_is_python(&ret->crash);
    TRY(failure_check(runner, input, ret));
    if (outcome_is_bug(ret->outcome))
        target_note_libraries(target, ret->crash.frames, ret->crash.frame_count);
    return NULL;
}
