#include "graph/graph.h"

#include "base/hash.h"
#include "base/map.h"

enum { FIRST_SLOT_COUNT = 4096 };

static inline size_t find_slot(const struct edge *slots, size_t mask, uint64_t key)
{
    size_t at = (key * 0x9e3779b97f4a7c15U) >> 40 & mask;
    while (__builtin_expect(slots[at].key != key, 0) && slots[at].key)
        at = (at + 1) & mask;
    return at;
}

static void grow(struct graph_builder *builder)
{
    AUTO_FREE struct edge *old = builder->slots;
    builder->slot_count = MAX(builder->slot_count * 2, FIRST_SLOT_COUNT);
    builder->slots = xcalloc(builder->slot_count, sizeof *builder->slots);
    if (!old)
        return;
    vec_each (index, &builder->used) {
        struct edge edge = old[*index];
        *index = find_slot(builder->slots, builder->slot_count - 1, edge.key);
        builder->slots[*index] = edge;
    }
}

static void insert(struct graph_builder *builder, size_t at, uint64_t key)
{
    builder->slots[at] = (struct edge){key, 1};
    vec_push(&builder->used, at);
    /* A sparse table keeps the probing branch predictable. */
    if (builder->used.count * 4 > builder->slot_count)
        grow(builder);
}

void graph_builder_add(struct graph_builder *builder, uint32_t previous, const uint32_t *blocks,
                       size_t count)
{
    if (!builder->slots)
        grow(builder);
    struct edge *slots = builder->slots;
    size_t mask = builder->slot_count - 1;
    uint64_t key = previous;
    for (size_t i = 0; i < count; i++) {
        key = key << 32 | blocks[i];
        size_t at = find_slot(slots, mask, key);
        if (__builtin_expect(slots[at].key == key, 1)) {
            slots[at].hits++;
            continue;
        }
        insert(builder, at, key);
        slots = builder->slots;
        mask = builder->slot_count - 1;
    }
}

void graph_builder_finish(struct graph_builder *builder, graph_t *ret)
{
    ret->count = 0;
    vec_each (index, &builder->used) {
        vec_push(ret, builder->slots[*index]);
        builder->slots[*index] = (struct edge){0};
    }
    builder->used.count = 0;
    vec_sort(ret, compare_u64);
}

void graph_builder_free(struct graph_builder *builder)
{
    free(builder->slots);
    vec_free(&builder->used);
    *builder = (struct graph_builder){0};
}

void graph_blocks(const graph_t *graph, u64s_t *ret)
{
    ret->count = 0;
    vec_each (edge, graph)
        vec_push(ret, edge_to(edge));
    set_normalize(ret);
}

size_t graph_block_count(const graph_t *graph)
{
    AUTO(map_free) struct map blocks = {0};
    vec_each (edge, graph)
        map_add(&blocks, edge_to(edge));
    return blocks.count;
}

size_t graph_edge_count(const graph_t *graph)
{
    return graph->count - vec_count_at_most(graph, edge_key(GRAPH_START, UINT32_MAX));
}

uint64_t graph_hash(const graph_t *graph)
{
    uint64_t hash = 0;
    vec_each (edge, graph)
        hash = hash_number(hash, edge->key);
    return hash;
}
