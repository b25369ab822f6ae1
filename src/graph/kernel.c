/* A feature holds its block in the upper half, so features come out of a sorted graph already in
 * order. The lower half is 0 for the node itself, and otherwise an odd hash of its successors: only
 * two successor sets of one block can collide, once in 2^31. */
#include "graph/kernel.h"

#include "base/map.h"
#include "base/pool.h"
#include "base/random.h"
#include "graph/bits.h"

#include <math.h>

enum { WORD_BITS = 64 };

static uint64_t node_feature(uint32_t block)
{
    return (uint64_t)block << 32;
}

static uint64_t subtree_feature(uint32_t block, uint64_t successors_hash)
{
    return node_feature(block) | successors_hash >> 32 | 1;
}

/* Writes the features of the blocks that have successors, and returns how many features. */
static size_t write_tails(const graph_t *graph, uint64_t *features)
{
    size_t count = 0;
    for (size_t i = graph->count - graph_edge_count(graph); i < graph->count;) {
        uint32_t block = edge_from(&graph->items[i]);
        uint64_t hash = 0;
        for (; i < graph->count && edge_from(&graph->items[i]) == block; i++)
            hash = random_next(&(struct random){hash ^ edge_to(&graph->items[i])});
        features[count++] = node_feature(block);
        features[count++] = subtree_feature(block, hash);
    }
    return count;
}

/* Where the block's pair of features is or belongs. No branch depends on the data, which makes
 * this several times as fast as the usual binary search. */
static size_t find_block(const u64s_t *features, uint32_t block)
{
    size_t low = 0, pairs = features->count / 2;
    for (; pairs > 1; pairs -= pairs / 2)
        low += features->items[2 * (low + pairs / 2)] < node_feature(block) ? pairs / 2 : 0;
    return 2 * (low + (pairs && features->items[2 * low] < node_feature(block)));
}

/* Only the block where a trace ends can lack successors, so insertions are rare. */
static void insert_if_absent(u64s_t *features, uint32_t block)
{
    size_t at = find_block(features, block);
    if (at < features->count && features->items[at] == node_feature(block))
        return;
    vec_reserve(features, features->count + 2);
    uint64_t *pair = features->items + at;
    memmove(pair + 2, pair, (features->count - at) * sizeof *pair);
    pair[0] = node_feature(block);
    pair[1] = subtree_feature(block, 0);
    features->count += 2;
}

void kernel_features(const graph_t *graph, u64s_t *ret)
{
    vec_reserve(ret, 2 * graph->count);
    ret->count = write_tails(graph, ret->items);
    vec_each (edge, graph)
        insert_if_absent(ret, edge_to(edge));
}

static double cosine(size_t common, size_t a_count, size_t b_count)
{
    if (!a_count || !b_count)
        return a_count == b_count;
    return (double)common / sqrt((double)a_count * (double)b_count);
}

double kernel_similarity(const u64s_t *a, const u64s_t *b)
{
    return cosine(set_count_common(a, b), a->count, b->count);
}

struct comparison {
    const u64s_t *features;
    size_t count;
    size_t universal; /* how many features every set has */
    uint64_t *bits;   /* for each set, `words` words: which of the varying features it has */
    size_t words;
    bits_counter *count_common;
    double *matrix;
};

/* Maps each feature to 1 + its bit, or to 0 if it needs none because one set has it or all do.
 * Returns the number of bits. */
static size_t assign_bits(struct comparison *comparison, struct map *ret)
{
    for (size_t i = 0; i < comparison->count; i++)
        vec_each (feature, &comparison->features[i])
            ++*map_at(ret, *feature);
    size_t bit_count = 0;
    map_each (entry, ret) {
        uint64_t holders = entry->value;
        comparison->universal += holders == comparison->count;
        entry->value = holders > 1 && holders < comparison->count ? ++bit_count : 0;
    }
    return bit_count;
}

static void pack_bits(struct comparison *comparison)
{
    AUTO(map_free) struct map bit_of = {0};
    size_t bit_count = assign_bits(comparison, &bit_of);
    comparison->words = (bit_count / WORD_BITS / BITS_WORD_MULTIPLE + 1) * BITS_WORD_MULTIPLE;
    comparison->bits = xcalloc(comparison->count * comparison->words, sizeof *comparison->bits);
    for (size_t i = 0; i < comparison->count; i++) {
        uint64_t *row = comparison->bits + i * comparison->words;
        vec_each (feature, &comparison->features[i]) {
            uint64_t bit = map_get(&bit_of, *feature);
            if (bit)
                row[(bit - 1) / WORD_BITS] |= UINT64_C(1) << (bit - 1) % WORD_BITS;
        }
    }
}

static struct error *compare_with_later(void *context, size_t i, unsigned worker)
{
    const struct comparison *comparison = context;
    const u64s_t *features = comparison->features;
    const uint64_t *bits = comparison->bits;
    size_t count = comparison->count, words = comparison->words;
    double *matrix = comparison->matrix;
    matrix[i * count + i] = 1;
    for (size_t j = i + 1; j < count; j++) {
        size_t common = comparison->count_common(bits + i * words, bits + j * words, words);
        matrix[i * count + j] = matrix[j * count + i] =
            cosine(comparison->universal + common, features[i].count, features[j].count);
    }
    return NULL;
}

double *kernel_matrix(const u64s_t *features, size_t count, unsigned workers)
{
    struct comparison comparison = {.features = features,
                                    .count = count,
                                    .count_common = bits_counter_at(bits_best_level()),
                                    .matrix = xcalloc(count * count, sizeof(double))};
    pack_bits(&comparison);
    error_destroy(pool_run(NULL, workers, count, compare_with_later, &comparison));
    free(comparison.bits);
    return comparison.matrix;
}
