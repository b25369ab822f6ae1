/* A long run is cut into *stretches* of AGENT_STRETCH blocks, and only some are stepped. A row of
 * those is a *window*, and the rest are *gaps*. What a window finds in memory or in a register, and
 * has not seen written, is an *opening*. */
#pragma once

#include "history/value.h"

struct history;

struct opening {
    uint64_t address; /* 0 for a register */
    uint32_t size;
    uint32_t window; /* its first stretch */
};

/* Bytes whose writers a run has looked for. */
struct watch {
    uint64_t address;
    uint32_t size;
    u32s_t changes; /* the stretches that wrote them, in order */
};

/* A zeroed one steps the whole run. */
struct windows {
    /* These last from one run of an input to the next. */
    bytes_t chosen; /* by stretch: whether to step it. The first always is, and none past the end */
    VEC(struct watch) watches;
    struct map watch_numbers;
    VEC(struct agent_watch) asked; /* the last of the watches, which the next run is to read */
    uint32_t last_window;          /* a run pauses before this stretch, so that watches are read */

    /* These are of one run. */
    uint32_t stretch;       /* the one after the last pause */
    uint32_t gap;           /* the first stretch of the latest gap; 0 before there is one */
    uint32_t start;         /* the same for the window after a gap */
    uint64_t steps;         /* that were taken in before that window */
    unsigned skips;         /* as last told to the agent */
    bool has_failed;        /* the history is of no use if it has a gap */
    bool has_skipped_reads; /* so that the offsets of streams are not known */
    const struct agent_pause *resumed; /* a gap ended at this, and no step has come since */
    u32s_t skipped;                    /* by block: how often it ran in gaps */
    VEC(struct opening) openings;
};

/* Makes the next run a wholly stepped one. */
void windows_clear(struct windows *windows);
void windows_free(struct windows *windows);
void windows_begin_run(struct windows *windows);
/* Whether it was not chosen before. */
bool windows_choose(struct windows *windows, uint32_t stretch);
/* The watch of these bytes, or NULL. */
const struct watch *windows_find(const struct windows *windows, uint64_t address, uint32_t size);
/* Has the next run watch them, if it has room. */
void windows_watch(struct windows *windows, uint64_t address, uint32_t size);
/* The last stretch before `end` that changed them, or 0. */
uint32_t watch_last_change(const struct watch *watch, uint32_t end);

/* As a pause_sink. */
unsigned windows_pause(struct history *history, const struct agent_pause *pause,
                       const u32s_t *blocks);
/* Before the first step after a gap. */
void windows_resume(struct history *history, const struct agent_step *step);
/* Counts what a site did in gaps. */
void windows_catch_up(struct history *history, struct site *site);
/* The value of memory that no step has written since a gap: an opening's, or 0 if no gap did. */
value_id windows_open(struct history *history, uint64_t address, uint32_t size);
/* The same for what a copy is about to read. */
void windows_open_source(struct history *history, uint64_t target, uint64_t source, uint64_t size);
