/* Reads traces from the lanes in a server's shared memory. Nothing there is trusted. */
#pragma once

#include "run/loops.h"
#include "run/run.h"
#include "run/server.h"

/* A zeroed one is ready for use. */
struct lanes {
    struct graph_builder builder;
    uint64_t last_length;
    uint64_t hits; /* of patches, that the run's length has counted */
    u32s_t chunk;
    u32s_t backlog;   /* of the first lane: drained blocks that its loops have not had yet */
    bool has_skipped; /* the loops lack some blocks, at the request's wish */
    u32s_t tails[AGENT_LANES];
    size_t steps_read[AGENT_LANES];
    struct loops loops[AGENT_LANES];
    uint64_t halfway[AGENT_LANES]; /* the length of each when half of the time was up */
};

void lanes_free(struct lanes *lanes);
/* Before a run: forgets the last one. */
void lanes_reset(struct lanes *lanes, struct server *server, const struct run_request *request);
/* During a run: empties the full lanes, and lets their threads go on. */
void lanes_drain(struct lanes *lanes, struct server *server, const struct run_request *request,
                 struct run *run);
/* Once half of its time is up: notes how far each thread has come. */
void lanes_note_halfway(struct lanes *lanes, const struct server *server);
/* After it, once run->outcome is set: fills the run's graph, length and tail, and if a limit
 * stopped it, the stack of its crash. */
void lanes_finish(struct lanes *lanes, struct server *server, const struct run_request *request,
                  struct run *run);

/* The instruction that made the step with this `resume`, if any did. */
bool lanes_locate(const struct server *server, uint64_t resume, struct step *ret);
