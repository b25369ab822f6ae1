/* Shrinks an input's bytes and coverage, keeping its bug. */
#pragma once

#include "violation/cause.h"

/* Gets each mutant that crashed at another site, on the reducer's thread. */
typedef struct error *side_finding_sink(void *context, const bytes_t *input,
                                        const struct crash *crash);

enum reduce_goal {
    GOAL_SIZE,
    GOAL_BOTH,     /* the size first, and then the coverage */
    GOAL_COVERAGE, /* as in the paper: no cut may add to it */
};

struct reduce_options {
    uint64_t effort; /* the most mutants to run */
    uint64_t seed;
    double deadline;         /* by clock_now(); 0 for none */
    enum run_mode mode;      /* the kind of run that shows the crash */
    side_finding_sink *side; /* or NULL */
    void *side_context;
    const struct crash *hang;  /* the loop to keep to, for an input that times out; or NULL */
    const struct cause *cause; /* the input's, which saves tracing it; or NULL */
    enum reduce_goal goal;
};

struct specimen {
    bytes_t bytes;
    graph_t graph;
    uint64_t length; /* of its run, in blocks */
    uint64_t ending; /* see same_crash_ending() */
};

struct reduction {
    bool crashed; /* if not, `best` is the input as it was */
    bool was_cut; /* by the deadline, so it may differ from one time to the next */
    graph_t original_graph;
    struct specimen best;
};

/* For a traced input, the steps of its blocks must be prepared. The result depends only on the
 * input, the effort and the seed. Call reduction_free() in any case. */
struct error *reduce_input(struct runner *runner, const bytes_t *input,
                           const struct reduce_options *options, struct reduction *ret);
void reduction_free(struct reduction *reduction);

typedef VEC(struct specimen) specimens_t;

/* Appends up to `wanted` mutants that show the same crash, each with another graph. */
struct error *reduce_grow(struct runner *runner, const bytes_t *input,
                          const struct reduce_options *options, size_t wanted, specimens_t *ret);
void specimens_free(specimens_t *specimens);
