/* Probes show what values a point has in runs that pass. */
#pragma once

#include "run/runner.h"

enum { NORM_EXAMPLES = 5 };

/* What passing runs had at one point. */
struct norm {
    uint32_t runs; /* that reached it */
    int64_t low, high;
    bool has_zero;
    int64_t usual; /* a value that some run had, and not 0 if any had another */
    /* The first of those runs, by their numbers; as many as there are. */
    uint32_t examples[NORM_EXAMPLES];
};

/* A zeroed one is empty. */
struct norms {
    VEC(struct patch) probes;
    VEC(struct norm) norms; /* by probe */
    struct map indexes;     /* by the hash of a point */
    size_t runs;            /* that passed */
};

/* Asks for a point, unless no patch can reach it. */
void norms_add_point(struct norms *norms, const struct point *point);
/* NULL if it was not asked for. */
const struct norm *norms_find(const struct norms *norms, const struct point *point);
void norms_free(struct norms *norms);

typedef VEC(struct patch_result) observations_t; /* by probe */

/* Runs the input with the probes. Leaves `ret` empty if it does not pass, or is too long. */
struct error *norms_observe(const struct norms *norms, struct runner *runner, const bytes_t *input,
                            observations_t *ret);
/* `number` is that of the run. They may come in any order. */
void norms_merge(struct norms *norms, const observations_t *observations, uint32_t number);

enum reaction {
    REACTION_NONE,  /* the run is as before, so it never used the number */
    REACTION_COPES, /* it takes another way, and passes */
    REACTION_CRASH,
};

/* Runs a passing input with `number` put at the point. */
struct error *norms_force(struct runner *runner, const bytes_t *input, const struct point *point,
                          int64_t number, enum reaction *ret);
