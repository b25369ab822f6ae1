/* One run of the target: what to ask for, and what comes back. */
#pragma once

#include "agent/protocol.h"
#include "crash/crash.h"
#include "graph/graph.h"
#include "run/patch.h"

enum run_mode {
    RUN_TRACED,  /* a fork of the instrumented copy; RUN_PLAIN if the target is untraceable */
    RUN_STEPPED, /* the same, and each instruction is recorded too */
    RUN_PATCHED, /* a fork of a copy that takes patches, and only counts its blocks */
    RUN_PLAIN,   /* the untouched binary, started afresh, with its full report */
    RUN_LEAKS,   /* the same, looking for leaks too */
};

/* Gets the trace in pieces, in order within each thread. */
typedef void trace_sink(void *context, const uint32_t *blocks, size_t count);

/* The same for the steps of the thread with this number. They last only for the call. */
typedef void step_sink(void *context, size_t thread, const struct agent_step *steps, size_t count);

/* Is called at each pause of a stepped run, with the blocks since the last one, and once their
 * steps have gone to their sink. Returns the pause's `skips`. `pause` lasts until the next call,
 * and is not to be trusted. It is NULL if the run has other threads. */
typedef unsigned pause_sink(void *context, const struct agent_pause *pause, const u32s_t *blocks);

enum { RUN_MAX_PATCHES = (AGENT_MAX_PATCHES - 1) / 3 }; /* one with a caller takes three */

struct run_request {
    const bytes_t *input;
    enum run_mode mode;
    double timeout;       /* seconds; 0 for the target's */
    uint64_t block_limit; /* a longer run counts as a timeout; 0 for none */
    bool always_graph;    /* else only crashes get their graph */
    trace_sink *sink;     /* or NULL */
    void *sink_context;
    step_sink *step_sink; /* or NULL; it gets sink_context too */
    const struct patch *patches;
    struct patch_result *results; /* for each patch */
    size_t patch_count;
    pause_sink *pause_sink; /* or NULL; it gets sink_context too. With one, there is no graph */
    const struct agent_watch *watches; /* to read at each pause */
    size_t watch_count;
    bool skips_loops; /* a long run that is stopped then has no stack, which is quicker */
};

/* How a run of a copy begins. Each is quicker than the one before. */
enum shortcut {
    SHORTCUT_NONE,    /* in a fresh process */
    SHORTCUT_FORK,    /* in a fork of one that waits at main() */
    SHORTCUT_RESTORE, /* in a resident: a fork that puts itself back after each run */
};

enum { RUN_TAIL = 64, RUN_MAX_TRIES = 6 /* enough for each reason in `must_repeat` */ };

struct run {
    enum outcome outcome; /* never flaky; an error if the fork server died of it */
    int status;           /* as from wait() */
    double seconds;       /* that it could use, as run_limits.h counts them */
    double busy_until;    /* in a plain run: those up to when it last ran on a processor */
    enum shortcut shortcut;
    struct crash crash;
    bool took_input;           /* it opened the input file, or read standard input */
    bytes_t output;            /* the end of standard error, then any report */
    size_t report_start;       /* in the output of a plain run */
    bytes_t printed;           /* the end of a plain run's standard output */
                               /* The rest is empty unless the run was traced. */
    struct range block;        /* the heap block that ASan takes the crash's address to belong to */
    bool is_in_generated_code; /* the crash is, so its stack starts at the call that led there */
    bool has_threads;          /* more than one ran traced code, or a child process did */
    size_t thread;             /* the number of the thread that crashed */
    /* For a crash that goes back to a C++ throw: its number in the run, from 1; and, if it was
     * thrown during the handling of another exception, where that one was. Else 0. */
    uint32_t throw_number;
    place_t handled_throw;
    uint64_t fatal_stack; /* where the target's crash handler ran and let it die, or 0 */
    /* Another run would give the request's sinks something else, so make it again. The trace went
     * on into the target's crash handler, or the run was misled by igor's own means. */
    bool must_repeat;
    graph_t graph;
    uint64_t length; /* in blocks */
    u32s_t tail;     /* the last RUN_TAIL blocks of the thread that crashed */
};

/* What a traced run costs, counted in short runs. Unlike its time, this is the same anywhere. */
static inline uint64_t run_cost(const struct run *run)
{
    enum { BLOCKS_PER_FORK = 250000 };
    return 1 + run->length / BLOCKS_PER_FORK;
}

/* The instruction that made a step. */
struct step {
    const struct module *module;
    const struct instruction *instruction;
    uint64_t bias;
};
