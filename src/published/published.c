#include "published/published.h"

#include "base/interrupt.h"
#include "base/map.h"
#include "published/outliers.h"
#include "published/silhouette.h"
#include "published/spectral.h"

#include <math.h>

enum { FALL_LIMIT = 2 };

static const double SILHOUETTE_TIE = 1e-9; /* a smaller difference is rounding */

/* Renumbers all labels but LABEL_OUTLIER in order of first appearance, and returns how many. */
static size_t renumber(size_t *labels, size_t count)
{
    AUTO(map_free) struct map numbers = {0};
    for (size_t i = 0; i < count; i++)
        if (labels[i] != LABEL_OUTLIER)
            labels[i] = map_number(&numbers, labels[i]);
    return numbers.count;
}

/* The answer when no silhouette speaks for any other. */
static void label_without_evidence(const struct points *points, size_t limit, size_t *labels)
{
    points_components(points, labels);
    if (points->count == 2)
        labels[1] = 1;
    for (size_t i = 0; i < points->count; i++)
        labels[i] = MIN(labels[i], limit - 1);
}

/* Tries each number of clusters. *best is the silhouette of the labels, or 0 if none won. */
static struct error *choose_clusters(const struct points *points,
                                     const struct published_options *options, size_t *labels,
                                     double *best)
{
    *best = 0;
    size_t limit = MIN(options->cluster_limit, points->count);
    label_without_evidence(points, MAX(limit, 1), labels);
    if (limit < 2)
        return NULL;
    AUTO(spectral_free) struct embedding embedding = {0};
    TRY(spectral_embed(points, limit, &embedding));
    AUTO_FREE size_t *candidate = xcalloc(points->count, sizeof *candidate);
    struct random random = {options->seed};
    double previous = -INFINITY;
    for (size_t k = 2, falls = 0; k <= limit && (options->every_k || falls < FALL_LIMIT); k++) {
        TRY(interrupt_check());
        TRY(spectral_assign(&embedding, k, &random, candidate));
        double score = silhouette(points, candidate, k);
        falls = score < previous - SILHOUETTE_TIE ? falls + 1 : 0;
        previous = score;
        if (score > *best + SILHOUETTE_TIE) {
            *best = score;
            memcpy(labels, candidate, points->count * sizeof *labels);
        }
    }
    return NULL;
}

/* Points on their way into ever smaller clusters. */
struct partition {
    const struct published_options *options;
    struct points points;
    size_t *labels; /* of each point: below label_count, or LABEL_OUTLIER */
    size_t label_count;
};

static void partition_free(struct partition *partition)
{
    points_free(&partition->points);
    free(partition->labels);
}

static void set_outliers_aside(struct partition *partition, size_t input_count)
{
    const struct points *points = &partition->points;
    AUTO_FREE bool *is_outlier = xcalloc(points->count, sizeof *is_outlier);
    outliers_find(points, &(struct random){partition->options->seed}, is_outlier);
    size_t outliers = 0;
    for (size_t i = 0; i < points->count; i++)
        outliers += is_outlier[i] ? points->weights[i] : 0;
    if ((double)outliers >= partition->options->outlier_ratio * (double)input_count)
        return;
    for (size_t i = 0; i < points->count; i++)
        if (is_outlier[i])
            partition->labels[i] = LABEL_OUTLIER;
}

/* Clusters the points that have `label`. If they part with a silhouette of at least `required`,
 * each part gets a label that was not yet in use. */
static struct error *split(struct partition *partition, size_t label, double required)
{
    AUTO_VEC sizes_t members = {0};
    for (size_t i = 0; i < partition->points.count; i++)
        if (partition->labels[i] == label)
            vec_push(&members, i);
    /* The whole kernel is too large to copy without need. */
    AUTO(points_free) struct points copy = {0};
    if (members.count < partition->points.count)
        copy = points_select(&partition->points, &members);
    AUTO_FREE size_t *parts = xcalloc(members.count, sizeof *parts);
    double score;
    TRY(choose_clusters(copy.kernel ? &copy : &partition->points, partition->options, parts,
                        &score));
    size_t part_count = renumber(parts, members.count);
    if (part_count < 2 || score < required)
        return NULL;
    for (size_t i = 0; i < members.count; i++)
        partition->labels[members.items[i]] = partition->label_count + parts[i];
    partition->label_count += part_count;
    return NULL;
}

static struct error *cluster_in_rounds(const u64s_t *features, size_t count,
                                       const struct published_options *options,
                                       double split_silhouette, size_t *labels)
{
    AUTO(partition_free) struct partition partition = {.options = options, .label_count = 1};
    AUTO_FREE size_t *point_of = xcalloc(count, sizeof *point_of);
    TRY(points_from_features(features, count, options->workers, point_of, &partition.points));
    partition.labels = xcalloc(partition.points.count, sizeof *partition.labels);
    if (options->outlier_ratio > 0)
        set_outliers_aside(&partition, count);
    TRY(split(&partition, 0, 0));
    /* A split adds labels, so its parts get their turn too. */
    for (size_t label = 1; label < partition.label_count && split_silhouette <= 1; label++)
        TRY(split(&partition, label, split_silhouette));
    for (size_t i = 0; i < count; i++)
        labels[i] = partition.labels[point_of[i]];
    return NULL;
}

struct error *published_cluster(const u64s_t *features, size_t count,
                                const struct published_options *options, size_t *labels)
{
    TRY(cluster_in_rounds(features, count, options, INFINITY, labels));
    renumber(labels, count);
    return NULL;
}

struct error *published_group(const u64s_t *features, const uint64_t *stack_hashes, size_t count,
                              const struct published_options *options, double split_silhouette,
                              size_t *labels)
{
    TRY(cluster_in_rounds(features, count, options, split_silhouette, labels));
    size_t cluster_count = renumber(labels, count);
    AUTO(map_free) struct map stacks = {0};
    for (size_t i = 0; i < count; i++) {
        size_t stack = map_number(&stacks, stack_hashes[i]);
        if (labels[i] == LABEL_OUTLIER)
            labels[i] = cluster_count + stack;
    }
    if (renumber(labels, count) > stacks.count)
        for (size_t i = 0; i < count; i++)
            labels[i] = map_number(&stacks, stack_hashes[i]);
    return NULL;
}
