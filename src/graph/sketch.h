/* A fixed-size summary of a graph's edges (MinHash), small enough to keep for every input. */
#pragma once

#include "graph/graph.h"

enum { SKETCH_BINS = 64 };

struct sketch {
    uint16_t bins[SKETCH_BINS];
};

void sketch_init(struct sketch *sketch, const graph_t *graph);
/* Estimates the share of their edges that two graphs have in common. */
double sketch_similarity(const struct sketch *a, const struct sketch *b);
