#include "published/points.h"

#include "base/hash.h"
#include "base/interrupt.h"
#include "graph/kernel.h"

struct error *points_from_features(const u64s_t *features, size_t count, unsigned workers,
                                   size_t *point_of, struct points *ret)
{
    *ret = (struct points){0};
    AUTO_FREE uint64_t *hashes = xcalloc(count, sizeof *hashes);
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_bytes(0, features[i].items, features[i].count * sizeof(uint64_t));
    AUTO_VEC u64s_t distinct = {0};
    vec_assign(&distinct, hashes, count);
    set_normalize(&distinct);
    if (distinct.count > POINTS_LIMIT)
        return error_create("cannot compare %zu different traces with each other: the limit is %d",
                            distinct.count, POINTS_LIMIT);

    ret->count = distinct.count;
    ret->weights = xcalloc(ret->count, sizeof *ret->weights);
    AUTO_FREE u64s_t *borrowed = xcalloc(ret->count, sizeof *borrowed);
    for (size_t i = 0; i < count; i++) {
        point_of[i] = vec_count_at_most(&distinct, hashes[i]) - 1;
        ret->weights[point_of[i]]++;
        borrowed[point_of[i]] = features[i];
    }
    ret->kernel = kernel_matrix(borrowed, ret->count, workers);
    return interrupt_check();
}

struct points points_select(const struct points *points, const sizes_t *chosen)
{
    size_t count = chosen->count;
    struct points copy = {count, xcalloc(count, sizeof *copy.weights),
                          xcalloc(count * count, sizeof *copy.kernel)};
    for (size_t i = 0; i < count; i++) {
        const double *row = points_row(points, chosen->items[i]);
        copy.weights[i] = points->weights[chosen->items[i]];
        for (size_t j = 0; j < count; j++)
            copy.kernel[i * count + j] = row[chosen->items[j]];
    }
    return copy;
}

void points_free(struct points *points)
{
    free(points->weights);
    free(points->kernel);
    *points = (struct points){0};
}

size_t points_components(const struct points *points, size_t *labels)
{
    AUTO_FREE bool *reached = xcalloc(points->count, sizeof *reached);
    AUTO_VEC sizes_t pending = {0};
    size_t components = 0;
    for (size_t first = 0; first < points->count; first++) {
        if (reached[first])
            continue;
        reached[first] = true;
        vec_push(&pending, first);
        while (pending.count) {
            size_t point = pending.items[--pending.count];
            labels[point] = components;
            for (size_t other = first; other < points->count; other++)
                if (!reached[other] && points_row(points, point)[other] > 0) {
                    reached[other] = true;
                    vec_push(&pending, other);
                }
        }
        components++;
    }
    return components;
}
