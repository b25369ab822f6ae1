/* Settles an input's outcome, with as many runs as that takes. Where the copy and the untouched
 * binary disagree, the untouched binary wins. Only fresh processes of that show that an input
 * passes or times out, and at what rate it crashes. */
#pragma once

#include "run/runner.h"

/* The stacks at which a longer look has found a slow run still stuck. Threads may share it. */
struct known_hangs {
    pthread_mutex_t lock;
    struct map stacks;
    _Atomic bool has_any; /* until an input breaks a limit, first runs look for no loop */
};

struct judge_options {
    unsigned retries;  /* runs spent on finding out whether the first one's outcome always holds */
    bool doubts_crash; /* spend them on a crash too, and confirm it with a plain run */
    bool finds_leaks;
    unsigned least_passes;     /* fresh runs that must pass, however slow they are */
    bool may_hang;             /* so until it has crashed, a plain run gets no margin on its time */
    struct known_hangs *hangs; /* or NULL */
};

/* A zeroed one is ready for use, and can be used again. */
struct judgement {
    enum outcome outcome;
    double rate;        /* the share of runs that crashed */
    double seconds;     /* of the quickest of those */
    enum run_mode mode; /* the kind of run that shows the crash */
    bool disagreed;     /* the copy said otherwise */
    struct crash crash;
    graph_t graph; /* these three as in struct run */
    uint64_t length;
    u32s_t tail;
    int status;         /* of the deciding run, as from wait() */
    bool took_input;    /* in that run. A pass without it was turned down by its size */
    bool ignored_input; /* an OUTCOME_ERROR: the target ran and exited, but took no input */
    /* For OUTCOME_ERROR, why the run could not be judged, ending with its last words. Otherwise
     * just those words, if any. One line of any bytes. */
    char problem[400];
};

/* A target that failed to run gives OUTCOME_ERROR. A failure of igor's own is returned. */
struct error *judge_input(struct runner *runner, const bytes_t *input, struct judge_options options,
                          struct judgement *ret);
void judgement_free(struct judgement *judgement);

/* Repeats a request up to `tries` times, until it shows a bug. *ret is the last run. */
struct error *judge_until_bug(struct runner *runner, const struct run_request *request,
                              unsigned tries, const struct run **ret);
/* How many tries make it near certain to see a crash that comes at this rate. */
unsigned judge_tries_for(double rate);
/* The time for a plain run that is expected to end. It has a margin over the target's timeout. */
double judge_plain_timeout(const struct target *target);
/* The time that a first run gets. A plain run decides about one that is slower. */
double judge_first_timeout(const struct target *target);
/* The time that is enough to see which loop a run is in. */
double judge_hasty_timeout(const struct target *target);
