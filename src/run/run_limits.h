/* The time and memory that one run may take. Time counts only while the run could use it: not while
 * igor or the target is suspended, nor while the target waits for a processor. */
#pragma once

#include "base/clock.h"
#include "base/interrupt.h"
#include "crash/crash.h"
#include "target/process.h"

enum { LIMITS_POLL_MS = 20 };

struct limits {
    double deadline; /* by clock_now(); limits_check() puts it off by the time that did not count */
    uint64_t memory; /* bytes */
    /* The rest is as at the last look at the run, in seconds. */
    double measured;         /* when that was */
    double watched, counted; /* so far: while igor was not held up, and against the limit */
    double own_work;         /* the processor time of the thread that looks */
    double ran, waited;      /* the target's time on a processor, and in the queue for one */
    double busy_until;       /* `counted`, when `ran` last changed */
    bool knows_target;
};

struct limits limits_begin(double seconds, uint64_t mebibytes);
/* OUTCOME_PASSED while the run may go on. `pid` is 0 if it is not known yet. The thread that began
 * the limits calls this every LIMITS_POLL_MS or sooner, unless it is at work on the run. */
enum outcome limits_check(struct limits *limits, pid_t pid);
