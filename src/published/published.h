/* The clustering of Jiang et al., "Igor: Crash Deduplication Through Root-Cause Clustering".
 *
 * Both functions take each input's kernel_features() and fill `count` labels, numbered from 0 in
 * order of first appearance. The groups depend on the seed, but not on the order of the inputs or
 * on the workers. Memory is quadratic and time cubic in the number of distinct feature sets.
 * They call LAPACK, so only one thread may be in them at a time. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum { PUBLISHED_CLUSTER_LIMIT = 16 };

#define LABEL_OUTLIER SIZE_MAX

struct published_options {
    unsigned cluster_limit; /* the most clusters that one round may make */
    double outlier_ratio;   /* outliers are set aside if they are under this share; 0 for never */
    bool every_k;           /* do not stop when the silhouette has fallen twice in a row */
    uint64_t seed;
    unsigned workers;
};

/* One round: spectral clustering into the number of clusters with the best silhouette, or one
 * cluster if no silhouette is above 0. Even then, inputs with nothing in common stay apart, and so
 * do just two that differ, for which there is no silhouette. Inputs set aside get LABEL_OUTLIER. */
struct error *published_cluster(const u64s_t *features, size_t count,
                                const struct published_options *options, size_t *labels);

/* published_cluster() with second thoughts. Outliers are grouped among themselves by stack hash.
 * Each cluster is clustered again, recursively, as long as the split's silhouette reaches
 * `split_silhouette` (above 1: never). If that makes more groups than there are stack hashes, the
 * hashes are the answer. */
struct error *published_group(const u64s_t *features, const uint64_t *stack_hashes, size_t count,
                              const struct published_options *options, double split_silhouette,
                              size_t *labels);
