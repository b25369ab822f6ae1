/* A trace as a directed graph: a node a block, an edge for each pair of consecutive blocks. */
#pragma once

#include "base/vec.h"

/* Blocks are numbered from 1. An edge from block 0 marks where a trace starts, so that every
 * block that ran is the head of some edge; it is no part of the graph. */
enum { GRAPH_START = 0 };

struct edge {
    uint64_t key; /* see edge_key() */
    uint64_t hits;
};

typedef VEC(struct edge) graph_t; /* sorted by key */

static inline uint64_t edge_key(uint32_t from, uint32_t to)
{
    return (uint64_t)from << 32 | to;
}

static inline uint32_t edge_from(const struct edge *edge)
{
    return edge->key >> 32;
}

static inline uint32_t edge_to(const struct edge *edge)
{
    return (uint32_t)edge->key;
}

/* Folds a stream of blocks into edge counters, so memory follows the graph and not the trace.
 * A zeroed one is ready for use. */
struct graph_builder {
    struct edge *slots;
    size_t slot_count;
    u32s_t used; /* indexes of the slots in use */
};

/* Adds the edges from `previous` through `blocks`, none of which may be 0. */
void graph_builder_add(struct graph_builder *builder, uint32_t previous, const uint32_t *blocks,
                       size_t count);
/* Replaces `ret` with the graph so far, and empties the builder for the next trace. */
void graph_builder_finish(struct graph_builder *builder, graph_t *ret);
void graph_builder_free(struct graph_builder *builder);

/* Replaces `ret` with the set of blocks. */
void graph_blocks(const graph_t *graph, u64s_t *ret);
size_t graph_block_count(const graph_t *graph);
size_t graph_edge_count(const graph_t *graph);
/* Equal for graphs with the same edges, whatever their hits. */
uint64_t graph_hash(const graph_t *graph);
