/* The inputs of a triage, and what their runs showed. */
#pragma once

#include "graph/sketch.h"
#include "origin/origin.h"
#include "store/files.h"

/* What is kept of an input's runs. Plain data. */
struct replay {
    enum outcome outcome;
    enum run_mode mode; /* the kind of run that shows its crash */
    bool disagreed;     /* the copy and the untouched binary did */
    uint32_t blocks;    /* distinct ones */
    uint32_t cost;      /* the number of binary digits in the length of its trace */
    double rate;
    uint64_t crash, graph, tail; /* hashes */
    struct sketch sketch;
};

/* One for all the inputs with the same crash_hash(). */
struct known_crash {
    uint64_t key;         /* in the store */
    uint64_t site, stack; /* crash_stack_hash() of the top frame, and of all */
    struct crash crash;   /* allocated only as far as its frames go, so never copy it whole */
};

/* One distinct content. */
struct input {
    uint64_t hash, size;
    suffix_t suffix;
    char *problem; /* why the target failed to run it, or NULL */

    struct replay replay;
    const struct known_crash *known; /* NULL unless it shows a bug */
    struct origin *origin;           /* NULL unless it was sampled for one */
    uint64_t label;                  /* equal within a group */
    unsigned joins;                  /* the signals that joined it to others */
};

typedef VEC(struct input) inputs_t; /* sorted by hash */
/* Some of those, which it does not own. */
typedef VEC(struct input *) input_list_t;

static inline void inputs_free(inputs_t *inputs)
{
    vec_each (input, inputs) {
        free(input->problem);
        free(input->origin);
    }
    vec_free(inputs);
}
