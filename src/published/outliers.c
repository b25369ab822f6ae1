/* No tree is stored: all points go down a tree while it grows from its sample. */
#include "published/outliers.h"

#include <math.h>

enum { TREE_COUNT = 100, SAMPLE_LIMIT = 256 };

static const double EULER_GAMMA = 0.5772156649015329;

struct forest {
    const struct points *points;
    struct random *random;
    sizes_t inputs; /* the point of each input */
    unsigned depth_limit;
    double *depths; /* of each point, summed over the trees */
};

/* A part of an array of points. */
struct span {
    size_t *items, count;
};

struct cut {
    const double *values; /* one for each point */
    double threshold;
};

/* The mean depth of a leaf in a random binary tree of `count` leaves. */
static double expected_depth(size_t count)
{
    double others = (double)count - 1;
    return count <= 2 ? fmax(others, 0) : 2 * (log(others) + EULER_GAMMA - others / (others + 1));
}

static bool can_cut(struct span sample)
{
    for (size_t i = 1; i < sample.count; i++)
        if (sample.items[i] != sample.items[0])
            return true;
    return false;
}

/* Ends, since only a point itself has similarity 1 to it: a member's own row always varies. */
static struct cut choose_cut(const struct forest *forest, struct span sample)
{
    for (;;) {
        size_t point = forest->inputs.items[random_below(forest->random, forest->inputs.count)];
        const double *values = points_row(forest->points, point);
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < sample.count; i++) {
            low = fmin(low, values[sample.items[i]]);
            high = fmax(high, values[sample.items[i]]);
        }
        if (low < high)
            return (struct cut){values, low + (high - low) * random_unit(forest->random)};
    }
}

static void swap(size_t *a, size_t *b)
{
    size_t kept = *a;
    *a = *b;
    *b = kept;
}

/* Returns the points up to the threshold, and leaves the others in *span. */
static struct span take_lower(struct span *span, struct cut cut)
{
    struct span lower = {span->items, 0};
    for (size_t i = 0; i < span->count; i++)
        if (cut.values[span->items[i]] <= cut.threshold)
            swap(&span->items[i], &lower.items[lower.count++]);
    *span = (struct span){span->items + lower.count, span->count - lower.count};
    return lower;
}

static void grow(struct forest *forest, struct span sample, struct span arrivals, unsigned depth)
{
    for (; depth < forest->depth_limit && can_cut(sample); depth++) {
        struct cut cut = choose_cut(forest, sample);
        grow(forest, take_lower(&sample, cut), take_lower(&arrivals, cut), depth + 1);
    }
    for (size_t i = 0; i < arrivals.count; i++)
        forest->depths[arrivals.items[i]] += depth + expected_depth(sample.count);
}

static struct span draw_sample(struct forest *forest, size_t count)
{
    size_t *inputs = forest->inputs.items;
    for (size_t i = 0; i < count; i++)
        swap(&inputs[i], &inputs[i + random_below(forest->random, forest->inputs.count - i)]);
    return (struct span){inputs, count};
}

void outliers_find(const struct points *points, struct random *random, bool *is_outlier)
{
    memset(is_outlier, 0, points->count * sizeof *is_outlier);
    if (points->count < 2)
        return;
    AUTO_FREE double *depths = xcalloc(points->count, sizeof *depths);
    AUTO_FREE size_t *everyone = xcalloc(points->count, sizeof *everyone);
    for (size_t i = 0; i < points->count; i++)
        everyone[i] = i;
    struct forest forest = {.points = points, .random = random, .depths = depths};
    for (size_t i = 0; i < points->count; i++)
        for (size_t copy = 0; copy < points->weights[i]; copy++)
            vec_push(&forest.inputs, i);
    size_t sample_size = MIN(forest.inputs.count, SAMPLE_LIMIT);
    forest.depth_limit = (unsigned)ceil(log2((double)sample_size));
    for (int tree = 0; tree < TREE_COUNT; tree++)
        grow(&forest, draw_sample(&forest, sample_size), (struct span){everyone, points->count}, 0);
    for (size_t i = 0; i < points->count; i++)
        is_outlier[i] = depths[i] / TREE_COUNT < expected_depth(sample_size);
    vec_free(&forest.inputs);
}
