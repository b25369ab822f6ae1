/* The time and memory that one run may take. */
#pragma once

#include "base/clock.h"
#include "base/interrupt.h"
#include "crash/crash.h"
#include "target/process.h"

enum { LIMITS_POLL_MS = 20 };

struct limits {
    double deadline;
    uint64_t memory; /* bytes */
    double measured; /* when memory was last looked at */
};

static inline struct limits limits_begin(double seconds, uint64_t mebibytes)
{
    double now = clock_now();
    return (struct limits){now + seconds, mebibytes << 20, now};
}

/* OUTCOME_PASSED while the run may go on. `pid` is 0 if it is not known yet. */
static inline enum outcome limits_check(struct limits *limits, pid_t pid)
{
    double now = clock_now();
    if (pid > 0 && now - limits->measured > LIMITS_POLL_MS / 1e3) {
        limits->measured = now;
        if (process_tree_memory(pid) > limits->memory)
            return OUTCOME_OOM;
    }
    return now > limits->deadline || interrupt_signal() ? OUTCOME_TIMEOUT : OUTCOME_PASSED;
}
