/* The reducer as a stage of the triage, and the side findings that it meets. */
#pragma once

#include "reduce/reduce.h"
#include "triage/work.h"

/* Gets each reduced input, on any thread. The specimen lasts only for the call. */
typedef void reduction_sink(void *context, const struct job *job, const struct specimen *specimen);

struct reductions {
    reduction_sink *sink;
    void *context;
    uint64_t effort; /* at most the triage's */
    enum reduce_goal goal;
    bool crops; /* a huge input first; if that fails, its specimen is empty */
};

/* For work_run() and work_select(). A flaky input is passed on as it is. */
struct work reductions_work(const struct engine *engine, struct reductions *reductions);
/* How to mutate the job's input, with a fair share of the time that is left. */
struct reduce_options reductions_options(const struct job *job, uint64_t effort);

/* Writes the side findings that lie at none of the inputs' sites to the output folder, and lists
 * them in *ret, which the caller releases. */
struct error *reductions_publish_side(struct engine *engine, const inputs_t *inputs,
                                      const char *output, json_t **ret);
