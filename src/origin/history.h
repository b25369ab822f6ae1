/* The last instructions of a stepped run, newest first, each placed in the tree of calls. */
#pragma once

#include "origin/effect.h"
#include "run/runner.h"

struct moment {
    struct step step;
    const struct effect *effect;
    uint32_t level;   /* how many frames of the crash's stack had not been entered yet */
    bool is_nested;   /* inside a call that returned before the crash */
    bool returns;     /* it leaves its function */
    bool opens_frame; /* a call that was still under way at the crash */
};

/* Zero it but for `runner`. It reads the runner's last run, and only as far back as asked. */
struct history {
    const struct runner *runner;
    VEC(struct moment) moments;
    struct map effects;
    uint64_t highest_stack, caller_stack;
};

void history_free(struct history *history);
/* NULL past what the run remembers. The pointer lasts until the history is freed. */
const struct moment *history_at(struct history *history, size_t age);
/* The age of the call that the moment at `age` is directly inside of, or 0 if it is forgotten. */
size_t history_caller(struct history *history, size_t age);
/* The age of the latest moment, at `age` or before, that is not nested; or 0. */
size_t history_anchor(struct history *history, size_t age);
/* Whether the moment calls, or tail-calls, code that left no steps. */
bool history_is_untraced_call(struct history *history, size_t age);

static inline place_t moment_place(const struct moment *moment)
{
    return moment->step.module->tag | moment->step.instruction->address;
}
