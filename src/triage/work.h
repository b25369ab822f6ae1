/* Work on single inputs, done once: its result goes to the store, and is found there ever after.
 * That is all there is to resuming, to nightly runs and to merging shards. A stored result that
 * does not decode counts as missing. */
#pragma once

#include "base/codec.h"
#include "run/workers.h"
#include "store/store.h"
#include "triage/plan.h"

/* What runs the work, and keeps it within the budget. */
struct engine {
    struct store *store;
    struct workers workers;
    uint64_t effort, seed;
    struct plan plan;        /* from the replay on */
    double deadline;         /* for starting jobs, by clock_now(); 0 for none */
    _Atomic bool is_partial; /* the budget has cut some work short */
    unsigned rank;           /* among the builds: the lowest tells most about a crash */
    bool lacks_probes;       /* the clock or the budget stopped some */
    bool did_work;           /* something was run that the store did not have */
    bool has_all_steps;
    uint64_t stepped; /* a hash of the inputs that the stepped copies were made for */

    uint64_t saved_files; /* for used_save() */

    pthread_mutex_t lock; /* for whatever the jobs of one stage share */
    /* Or NULL. It is called with the lock, on any thread. */
    struct error *(*after_job)(void *context);
    void *after_job_context;
};

static inline struct program *engine_program(const struct engine *engine)
{
    return engine->workers.target->program;
}

static inline struct program *input_program(const struct input *input)
{
    return engine_program(input->engine);
}

struct job {
    struct engine *engine;
    void *context;
    struct input *input;
    struct runner *runner;
    const bytes_t *bytes;
    bytes_t result; /* left empty, it counts as not done */
    bool is_rushed; /* by the budget: the result is used now, but not kept */
    bool is_cut; /* the same, by the clock: see run/bounded.h. It is set if a run of the job was */
    size_t waiting; /* jobs yet to start, this one included */
    const struct encoding *encoding;
    const void *value; /* for apply(), and only while it runs: the result, decoded */
};

struct work {
    const char *stage;
    uint64_t kind; /* a hash of all that the result depends on, but for the build and the input */
    bool needs_steps;
    struct error *(*compute)(struct job *job);
    /* Called with job->value for each input that has one, on any thread. */
    struct error *(*apply)(struct job *job);
    void *context;
    const struct encoding *encoding; /* of its results */
};

/* For compute(). Without it, the job counts as not done. */
static inline void job_set_result(struct job *job, const void *value)
{
    codec_encode(job->encoding, value, &job->result);
}

/* Jobs start in the order of `inputs`; with no deadline, those that need steps start dearest first.
 * Skips what would start after the deadline. */
struct error *work_run(struct engine *engine, const struct work *work, const input_list_t *inputs);
/* Replaces `ret` with the inputs that the store has no result for; with `done`, the others. */
struct error *work_select(struct engine *engine, const struct work *work,
                          const input_list_t *inputs, bool done, input_list_t *ret);
/* Lets RUN_TRACED follow these inputs through a large program. Block ids may change. work_run() and
 * work_prepare_steps() do this themselves. */
struct error *work_scout(struct engine *engine, const input_list_t *inputs);
/* Lets RUN_STEPPED follow these inputs and their reductions. */
struct error *work_prepare_steps(struct engine *engine, const input_list_t *inputs);
/* For results that are not one input's. `key` covers all that they depend on but the build. *ret is
 * NULL if there is none, and else for codec_destroy(). */
struct error *work_recall(struct engine *engine, uint64_t key, const struct encoding *encoding,
                          void **ret);
struct error *work_remember(struct engine *engine, uint64_t key, const struct encoding *encoding,
                            const void *value);
/* Gives the next stage until `end`, by clock_now(), or 0 for no limit. Its jobs start only in the
 * first `share` of that time, so that most of them can finish. Runs are stopped at the end. */
void work_set_deadline(struct engine *engine, double end, double share);
bool work_is_late(struct engine *engine);
/* Runs a crashing input again for its graph. *ret lasts until the runner's next run. */
struct error *work_trace(struct engine *engine, const struct input *input, struct runner *runner,
                         const graph_t **ret);
