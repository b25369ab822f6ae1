/* The inputs of a triage, and what their runs showed. */
#pragma once

#include "graph/sketch.h"
#include "group/cover.h"
#include "store/files.h"

/* What is kept of an input's runs. Plain data. */
struct replay {
    enum outcome outcome;
    enum run_mode mode; /* the kind of run that shows its crash */
    bool disagreed;     /* the copy and the untouched binary did */
    uint32_t blocks;    /* distinct ones */
    uint32_t cost;      /* the number of binary digits in the length of its trace */
    double rate;
    double seconds;              /* of its quickest run that crashed */
    uint64_t crash, graph, tail; /* hashes */
    struct sketch sketch;
};

/* One for all the inputs with the same crash_hash(). */
struct known_crash {
    uint64_t key;         /* in the store */
    uint64_t site, stack; /* crash_stack_hash() of the top frame, and of all */
    struct crash crash;   /* allocated only as far as its frames go, so use crash_copy() */
};

/* One distinct content. */
struct input {
    uint64_t hash, size;
    suffix_t suffix;
    struct engine *engine; /* of the build that these results are from */
    bool is_scouted;       /* the functions that it runs are copied */
    char *problem;         /* why the target failed to run it, or NULL */

    struct replay replay;
    const struct known_crash *known; /* NULL unless it shows a bug */
    uint64_t label;                  /* equal within a group */
    /* The rest is for the default method. */
    struct cause *cause; /* NULL unless it was sampled */
    struct placement placement;
    attempts_t attempts;
};

typedef VEC(struct input) inputs_t; /* sorted by hash */
/* Some of those, which it does not own. */
typedef VEC(struct input *) input_list_t;

/* One with no flaw, if it was not sampled. */
static inline const struct cause *input_cause(const struct input *input)
{
    static const struct cause unknown = {.depth = 1};
    return input->cause ?: &unknown;
}

/* Work that starts in this order lets the workers finish together. */
static inline int compare_dearest_first(const struct input *a, const struct input *b)
{
    return COMPARE(b->replay.cost, a->replay.cost) ?: COMPARE(b->size, a->size) ?: COMPARE(a->hash, b->hash);
}

/* NULL if there is none. */
static inline struct input *inputs_find(const inputs_t *inputs, uint64_t hash)
{
    size_t position = vec_count_at_most(inputs, hash);
    return position && inputs->items[position - 1].hash == hash ? &inputs->items[position - 1]
                                                                : NULL;
}

static inline void inputs_free(inputs_t *inputs)
{
    vec_each (input, inputs) {
        free(input->problem);
        free(input->cause);
        vec_free(&input->attempts);
    }
    vec_free(inputs);
}
