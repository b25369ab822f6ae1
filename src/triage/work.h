/* Work on single inputs, done once: its result goes to the store, and is found there ever after.
 * That is all there is to resuming, to nightly runs and to merging shards. */
#pragma once

#include "triage/state.h"

struct job {
    struct triage *triage;
    void *context;
    struct input *input;
    struct runner *runner;
    const bytes_t *bytes;
    bytes_t result; /* left empty, it counts as not done */
    bool is_rushed; /* the result is used now, but not kept */
    size_t waiting; /* jobs yet to start, this one included */
};

struct work {
    const char *stage;
    uint64_t kind; /* a hash of all that the result depends on, but for the build and the input */
    bool needs_steps;
    struct error *(*compute)(struct job *job);
    /* Called with job->result for each input that has one, on any thread. */
    struct error *(*apply)(struct job *job);
    void *context;
};

/* Skips what would start after the triage's deadline. */
struct error *work_run(struct triage *triage, const struct work *work, const sizes_t *inputs);
/* Replaces `ret` with the inputs that the store has no result for; with `done`, the others. */
struct error *work_select(struct triage *triage, const struct work *work, const sizes_t *inputs,
                          bool done, sizes_t *ret);
/* Lets RUN_STEPPED follow these inputs and their reductions. */
struct error *work_prepare_steps(struct triage *triage, const sizes_t *inputs);
bool work_is_late(struct triage *triage);
/* Runs a crashing input again for its graph. *ret lasts until the runner's next run. */
struct error *work_trace(struct triage *triage, const struct input *input, struct runner *runner,
                         const graph_t **ret);
/* For results that are plain data: copies it if the sizes agree. */
struct error *work_read_result(const struct job *job, void *ret, size_t size);
