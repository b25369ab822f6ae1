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
    return (struct run_request){judging->input, mode,
                                mode == RUN_TRACED ? 0 : judge_plain_timeout(target)};
}

/* Stops after `trusted` runs if they all crash. `has_missed` says that an earlier run did not. */
static struct error *measure_rate(struct judging *judging, enum run_mode mode, unsigned trusted,
                                  bool has_missed)
{
    struct run_request request = request_for(judging, mode);
    unsigned crashes = 1, runs = 1 + has_missed;
    for (const struct run *run; runs < (crashes == runs ? trusted + 1 : RATE_RUNS); runs++) {
        TRY(runner_run(judging->runner, &request, &run));
        if (run->outcome == OUTCOME_TIMEOUT)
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

static struct error *confirm_crash(struct judging *judging)
{
    struct judgement *judgement = judging->judgement;
    struct run_request request = request_for(judging, RUN_PLAIN);
    const struct run *run;
    TRY(runner_run(judging->runner, &request, &run));
    bool has_missed = run->outcome == OUTCOME_PASSED;
    if (has_missed)
        TRY(judge_until_bug(judging->runner, &request, judge_tries_for(judgement->rate), &run));
    if (run->outcome != OUTCOME_CRASH ||
        !crash_confirms(&run->crash, &judgement->crash, runner_target(judging->runner)->program)) {
        accept_run(judging, run, RUN_PLAIN);
        judgement->disagreed = true;
    }
    if (has_missed && judgement->outcome == OUTCOME_CRASH)
        return measure_rate(judging, RUN_PLAIN, 0, true);
    return NULL;
}

static struct error *judge_traced_crash(struct judging *judging, const struct run *run,
                                        bool has_missed)
{
    accept_run(judging, run, RUN_TRACED);
    unsigned trusted = MAX(judging->options.retries / run_cost(run), 1);
    if (has_missed || judging->options.doubts_crash)
        TRY(measure_rate(judging, RUN_TRACED, trusted, has_missed));
    /* A crash with no own frame may well be the copy's doing. */
    return judging->options.doubts_crash || !judging->judgement->crash.frame_count
               ? confirm_crash(judging)
               : NULL;
}

/* The plain run broke a limit. Only the copy can tell in which loop, and it needs longer than the
 * first run had if that was too slow to be sure, or never came to the memory. */
static struct error *judge_limit(struct judging *judging, const struct run *plain)
{
    struct judgement *judgement = judging->judgement;
    enum outcome outcome = plain->outcome;
    bool is_long = judgement->length >= AGENT_LANE_BLOCKS && judgement->crash.is_in_loop;
    bool is_enough = judgement->outcome == outcome && (outcome == OUTCOME_OOM || is_long);
    if (!is_enough) {
        accept_run(judging, plain, RUN_PLAIN);
        struct run_request traced = request_for(judging, RUN_TRACED);
        const struct run *run;
        TRY(runner_run(judging->runner, &traced, &run));
        if (!outcome_is_limit(run->outcome) ||
            (run->outcome != outcome && judgement->crash.sanitizer))
            return NULL;
        accept_run(judging, run, RUN_TRACED);
    }
    if (judgement->outcome != outcome)
        crash_set_limit(&judgement->crash, outcome);
    judgement->outcome = outcome;
    return NULL;
}

/* The copy showed `first`, which is no crash. */
static struct error *judge_quiet_run(struct judging *judging, enum outcome first)
{
    struct judgement *judgement = judging->judgement;
    struct run_request plain = request_for(judging, plain_mode(judging)),
                       traced = request_for(judging, RUN_TRACED);
    const struct run *run;
    TRY(runner_run(judging->runner, &plain, &run));
    if (outcome_is_limit(run->outcome))
        return judge_limit(judging, run);
    accept_run(judging, run, run->outcome == OUTCOME_LEAK ? RUN_LEAKS : RUN_PLAIN);
    bool crashed = run->outcome == OUTCOME_CRASH;
    if (first == OUTCOME_TIMEOUT && crashed) {
        traced.timeout = run->seconds * TRACING_MARGIN + plain.timeout;
    } else if (first != OUTCOME_PASSED || !(crashed || run->outcome == OUTCOME_PASSED) ||
               !(crashed || judging->options.retries)) {
        judgement->disagreed = crashed;
        return NULL;
    }
    TRY(judge_until_bug(judging->runner, &traced, judging->options.retries, &run));
    if (run->outcome == OUTCOME_CRASH && first == OUTCOME_TIMEOUT)
        accept_run(judging, run, RUN_TRACED);
    else if (run->outcome == OUTCOME_CRASH)
        return judge_traced_crash(judging, run, true);
    else if (crashed)
        TRY(measure_rate(judging, RUN_PLAIN, PLAIN_TRIES, false));
    judgement->disagreed = judgement->outcome == OUTCOME_CRASH && judgement->mode != RUN_TRACED;
    return NULL;
}

static struct error *judge_untraced(struct judging *judging)
{
    struct run_request request = request_for(judging, plain_mode(judging));
    const struct run *run;
    TRY(runner_run(judging->runner, &request, &run));
    bool has_missed = run->outcome == OUTCOME_PASSED;
    if (has_missed && judging->options.retries)
        TRY(judge_until_bug(judging->runner, &request, judging->options.retries, &run));
    accept_run(judging, run, run->outcome == OUTCOME_LEAK ? RUN_LEAKS : RUN_PLAIN);
    if (run->outcome == OUTCOME_CRASH && (has_missed || judging->options.doubts_crash))
        return measure_rate(judging, RUN_PLAIN, judging->options.retries, has_missed);
    return NULL;
}

struct error *judge_input(struct runner *runner, const bytes_t *input, struct judge_options options,
                          struct judgement *ret)
{
    struct judging judging = {runner, input, options, ret};
    struct target *target = runner_target(runner);
    ret->disagreed = ret->ignored_input = ret->is_presumed = false;
    if (target->untraced_reason) {
        TRY(judge_untraced(&judging));
    } else {
        const struct run *run;
        double timeout =
            options.presumes_hangs ? judge_hasty_timeout(target) : judge_first_timeout(target);
        TRY(runner_run(runner, &(struct run_request){input, RUN_TRACED, timeout}, &run));
        accept_run(&judging, run, RUN_TRACED);
        ret->is_presumed = options.presumes_hangs && run->outcome == OUTCOME_TIMEOUT;
        if (ret->is_presumed)
            return NULL;
        TRY(run->outcome == OUTCOME_CRASH ? judge_traced_crash(&judging, run, false)
                                          : judge_quiet_run(&judging, run->outcome));
    }
    TRY(failure_check(runner, input, ret));
    if (outcome_is_bug(ret->outcome))
        target_note_libraries(target, ret->crash.frames, ret->crash.frame_count);
    return NULL;
}
