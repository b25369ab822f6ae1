/* Spectral clustering with the kernel as affinity (Yu and Shi, "Multiclass Spectral Clustering",
 * 2003). One embedding serves every number of clusters up to its dimensions.
 * These call LAPACK, so only one thread may be in them at a time. */
#pragma once

#include "base/random.h"
#include "published/points.h"

struct embedding {
    const struct points *points; /* borrowed */
    size_t dimensions;
    double *axes; /* an eigenvector after another, the most telling first */
};

/* `dimensions` is from 1 to the number of points. The caller frees *ret, even after a failure. */
struct error *spectral_embed(const struct points *points, size_t dimensions, struct embedding *ret);
void spectral_free(struct embedding *embedding);

/* Gives each point a label below `k`, which is at most the dimensions. Some may stay unused. */
struct error *spectral_assign(const struct embedding *embedding, size_t k, struct random *random,
                              size_t *labels);
