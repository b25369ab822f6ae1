/* The Weisfeiler-Lehman subtree kernel, one iteration, normalised. With blocks as node labels it is
 * the cosine between two sets that hold each node, and each pair of a node and its successors. */
#pragma once

#include "graph/graph.h"

/* Replaces `ret` with the graph's set of features. Hit counts play no part. */
void kernel_features(const graph_t *graph, u64s_t *ret);

/* From 0 to 1, and exactly 1 for equal sets, even empty ones. */
double kernel_similarity(const u64s_t *a, const u64s_t *b);

/* kernel_similarity() of every pair of the `count` sets, row by row. The caller frees it.
 * Once igor is interrupted, rows may be left at 0: interrupt_check() tells. */
ALLOCATES double *kernel_matrix(const u64s_t *features, size_t count, unsigned workers);
