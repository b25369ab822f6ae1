/* What the clustering works on. A point stands for all inputs with the same features, and weighs as
 * much as they do together, so sums over points equal the sums over inputs. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* A kernel of this many points takes 800 MB, and its eigenvectors take minutes. */
enum { POINTS_LIMIT = 10000 };

struct points {
    size_t count;
    size_t *weights;
    double *kernel; /* count by count */
};

/* Makes the points of `count` feature sets, in an order that does not depend on the order of the
 * sets, and fills `point_of` with each set's point. The caller frees *ret, even after a failure. */
struct error *points_from_features(const u64s_t *features, size_t count, unsigned workers,
                                   size_t *point_of, struct points *ret);
/* A copy of the points at the indexes in `chosen`. The caller frees it. */
struct points points_select(const struct points *points, const sizes_t *chosen);
void points_free(struct points *points);

/* Labels the parts that have no similarity with each other 0, 1, 2..., and returns their number. */
size_t points_components(const struct points *points, size_t *labels);

/* The point's similarity to each point. */
static inline const double *points_row(const struct points *points, size_t point)
{
    return points->kernel + point * points->count;
}
