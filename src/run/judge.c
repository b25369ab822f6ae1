#include "run/judge.h"

enum {
    RATE_RUNS = 32,
    PLAIN_TRIES = 3,
    TIMEOUT_MARGIN = 2,
    /* The first run gets this fraction of the timeout, since a plain run decides if it is slow. */
    FIRST_RUN_HASTE = 4,
    TRACING_MARGIN = 10, /* the most that the copy is expected to slow a run down */
};

struct hearing {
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

static void accept_run(struct hearing *hearing, const struct run *run, enum run_mode mode)
{
    struct judgement *judgement = hearing->judgement;
    judgement->outcome = run->outcome;
    judgement->rate = outcome_is_bug(run->outcome);
    judgement->mode = mode;
    judgement->crash = run->crash;
    judgement->length = run->length;
    vec_assign(&judgement->graph, run->graph.items, run->graph.count);
    vec_assign(&judgement->tail, run->tail.items, run->tail.count);
}

static struct run_request request_for(const struct hearing *hearing, enum run_mode mode)
{
    const struct target *target = runner_target(hearing->runner);
    return (struct run_request){hearing->input, mode,
                                mode == RUN_TRACED ? 0 : judge_plain_timeout(target)};
}

/* Stops after `trusted` runs if they all crash. `has_missed` says that an earlier run did not. */
static struct error *measure_rate(struct hearing *hearing, enum run_mode mode, unsigned trusted,
                                  bool has_missed)
{
    struct run_request request = request_for(hearing, mode);
    unsigned crashes = 1, runs = 1 + has_missed;
    for (const struct run *run; runs < (crashes == runs ? trusted + 1 : RATE_RUNS); runs++) {
        TRY(runner_run(hearing->runner, &request, &run));
        if (run->outcome == OUTCOME_TIMEOUT)
            break;
        crashes += run->outcome == OUTCOME_CRASH;
    }
    hearing->judgement->rate = (double)crashes / runs;
    hearing->judgement->outcome = crashes < runs ? OUTCOME_FLAKY : OUTCOME_CRASH;
    return NULL;
}

static enum run_mode plain_mode(const struct hearing *hearing)
{
    return hearing->options.finds_leaks && runner_target(hearing->runner)->can_find_leaks
               ? RUN_LEAKS
               : RUN_PLAIN;
}

static struct error *confirm_crash(struct hearing *hearing)
{
    struct judgement *judgement = hearing->judgement;
    struct run_request request = request_for(hearing, RUN_PLAIN);
    const struct run *run;
    TRY(runner_run(hearing->runner, &request, &run));
    bool has_missed = run->outcome == OUTCOME_PASSED;
    if (has_missed)
        TRY(judge_until_bug(hearing->runner, &request, judge_tries_for(judgement->rate), &run));
    if (run->outcome != OUTCOME_CRASH ||
        !crash_confirms(&run->crash, &judgement->crash, runner_target(hearing->runner)->program)) {
        accept_run(hearing, run, RUN_PLAIN);
        judgement->disagreed = true;
    }
    if (has_missed && judgement->outcome == OUTCOME_CRASH)
        return measure_rate(hearing, RUN_PLAIN, 0, true);
    return NULL;
}

static struct error *judge_traced_crash(struct hearing *hearing, const struct run *run,
                                        bool has_missed)
{
    accept_run(hearing, run, RUN_TRACED);
    unsigned trusted = 1 + hearing->options.retries / run_cost(run);
    if (has_missed || hearing->options.doubts_crash)
        TRY(measure_rate(hearing, RUN_TRACED, trusted, has_missed));
    /* A crash with no own frame may well be the copy's doing. */
    return hearing->options.doubts_crash || !hearing->judgement->crash.frame_count
               ? confirm_crash(hearing)
               : NULL;
}

/* The copy showed `first`, which is no crash. */
static struct error *judge_quiet_run(struct hearing *hearing, enum outcome first)
{
    struct judgement *judgement = hearing->judgement;
    struct run_request plain = request_for(hearing, plain_mode(hearing)),
                       traced = request_for(hearing, RUN_TRACED);
    const struct run *run;
    TRY(runner_run(hearing->runner, &plain, &run));
    accept_run(hearing, run, run->outcome == OUTCOME_LEAK ? RUN_LEAKS : RUN_PLAIN);
    bool crashed = run->outcome == OUTCOME_CRASH;
    if (first == OUTCOME_TIMEOUT && crashed) {
        traced.timeout = run->seconds * TRACING_MARGIN + plain.timeout;
    } else if (first != OUTCOME_PASSED || !(crashed || run->outcome == OUTCOME_PASSED) ||
               !(crashed || hearing->options.retries)) {
        judgement->disagreed = crashed;
        return NULL;
    }
    TRY(judge_until_bug(hearing->runner, &traced, hearing->options.retries, &run));
    if (run->outcome == OUTCOME_CRASH && first == OUTCOME_TIMEOUT)
        accept_run(hearing, run, RUN_TRACED);
    else if (run->outcome == OUTCOME_CRASH)
        return judge_traced_crash(hearing, run, true);
    else if (crashed)
        TRY(measure_rate(hearing, RUN_PLAIN, PLAIN_TRIES, false));
    judgement->disagreed = judgement->outcome == OUTCOME_CRASH && judgement->mode != RUN_TRACED;
    return NULL;
}

static struct error *judge_untraced(struct hearing *hearing)
{
    struct run_request request = request_for(hearing, plain_mode(hearing));
    const struct run *run;
    TRY(runner_run(hearing->runner, &request, &run));
    bool has_missed = run->outcome == OUTCOME_PASSED;
    if (has_missed && hearing->options.retries)
        TRY(judge_until_bug(hearing->runner, &request, hearing->options.retries, &run));
    accept_run(hearing, run, run->outcome == OUTCOME_LEAK ? RUN_LEAKS : RUN_PLAIN);
    if (run->outcome == OUTCOME_CRASH && (has_missed || hearing->options.doubts_crash))
        return measure_rate(hearing, RUN_PLAIN, hearing->options.retries, has_missed);
    return NULL;
}

struct error *judge_input(struct runner *runner, const bytes_t *input, struct judge_options options,
                          struct judgement *ret)
{
    struct hearing hearing = {runner, input, options, ret};
    struct target *target = runner_target(runner);
    ret->disagreed = false;
    if (target->untraced_reason) {
        TRY(judge_untraced(&hearing));
    } else {
        const struct run *run;
        double timeout = target->options.timeout / FIRST_RUN_HASTE;
        TRY(runner_run(runner, &(struct run_request){input, RUN_TRACED, timeout}, &run));
        TRY(run->outcome == OUTCOME_CRASH ? judge_traced_crash(&hearing, run, false)
                                          : judge_quiet_run(&hearing, run->outcome));
    }
    if (outcome_is_bug(ret->outcome))
        target_note_libraries(target, ret->crash.frames, ret->crash.frame_count);
    return NULL;
}
