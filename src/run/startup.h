/* What a target does before it turns to its input. A child of the fork server does that once, and
 * then serves runs from there. igor adds the start-up's trace and output to each. */
#pragma once

#include "run/loops.h"
#include "run/origin.h"
#include "run/run.h"

/* How far the first thread's lane had come. */
struct lane_state {
    /* Of the blocks that were drained. */
    uint64_t length;
    graph_t graph;
    u32s_t tail;
    struct loops loops; /* only its frames */
    bool lost_steps;
    /* What was still in the lane. */
    u32s_t blocks;
    VEC(struct agent_step) steps;
};

/* A zeroed one has not been tried. */
struct startup {
    bool was_tried;
    pid_t pid; /* of the child; 0 if runs start from main() */
    struct origin origin;
    char suffix[AGENT_SUFFIX_SIZE];
    unsigned misses; /* the last so many runs had another suffix */
    double seconds;
    bytes_t output;
    struct lane_state lane;
    u64s_t functions; /* the set of those that it entered, by their places */
};

struct server;
struct lanes;

/* Whether startup_run() is due before a run with the suffix that is in the server's memory. */
bool startup_is_due(struct server *server);
/* The input must be in its file. `traced` is the start-up of the traced server, which comes first.
 * Fails if the server does. */
struct error *startup_run(struct server *server, struct lanes *lanes, const struct startup *traced);
/* Whether the run would be the same if it began at the end of the server's start-up. */
bool startup_serves(const struct server *server, const struct run_request *request);
void startup_free(struct startup *startup);
