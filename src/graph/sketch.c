#include "graph/sketch.h"

#include "base/random.h"

void sketch_init(struct sketch *sketch, const graph_t *graph)
{
    memset(sketch, 0xff, sizeof *sketch);
    vec_each (edge, graph) {
        uint64_t hash = random_next(&(struct random){edge->key});
        uint16_t *bin = &sketch->bins[hash % SKETCH_BINS], value = hash >> 48;
        *bin = MIN(*bin, value);
    }
}

double sketch_similarity(const struct sketch *a, const struct sketch *b)
{
    uint16_t equal = 0, empty = 0;
    for (int i = 0; i < SKETCH_BINS; i++) {
        equal += a->bins[i] == b->bins[i];
        empty += (a->bins[i] & b->bins[i]) == UINT16_MAX;
    }
    return empty == SKETCH_BINS ? 1 : (double)(equal - empty) / (SKETCH_BINS - empty);
}
