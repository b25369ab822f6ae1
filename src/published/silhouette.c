#include "published/silhouette.h"

#include <math.h>

/* `distances` holds the sum of an input's distances to the members of each cluster. */
static double score_input(const double *distances, const double *sizes, size_t label_count,
                          size_t own)
{
    double outside = INFINITY;
    for (size_t label = 0; label < label_count; label++)
        if (label != own && sizes[label] > 0)
            outside = fmin(outside, distances[label] / sizes[label]);
    if (sizes[own] == 1 || isinf(outside))
        return 0;
    double inside = distances[own] / (sizes[own] - 1);
    return (outside - inside) / fmax(outside, inside);
}

double silhouette(const struct points *points, const size_t *labels, size_t label_count)
{
    AUTO_FREE double *sizes = xcalloc(label_count, sizeof *sizes);
    AUTO_FREE double *distances = xcalloc(label_count, sizeof *distances);
    for (size_t i = 0; i < points->count; i++)
        sizes[labels[i]] += (double)points->weights[i];
    double sum = 0, inputs = 0;
    for (size_t i = 0; i < points->count; i++) {
        const double *row = points_row(points, i);
        memset(distances, 0, label_count * sizeof *distances);
        for (size_t j = 0; j < points->count; j++)
            distances[labels[j]] += (double)points->weights[j] * (1 - row[j]);
        sum += (double)points->weights[i] * score_input(distances, sizes, label_count, labels[i]);
        inputs += (double)points->weights[i];
    }
    return inputs > 0 ? sum / inputs : 0;
}
