/* The queue of the paper's fuzzer, which works towards less coverage. It runs nothing. */
#pragma once

#include "base/map.h"
#include "reduce/reduce.h"

enum queue_reason {
    QUEUE_REJECTED,
    QUEUE_FEWER_EDGES,  /* than any entry */
    QUEUE_DROPPED_EDGE, /* one that every entry ran; coverage may grow, to leave a local minimum */
    QUEUE_FEWER_HITS,   /* some edge runs less often than in the best entry, and none more often */
};

struct queue_entry {
    struct specimen specimen;
    uint64_t hits;
    bool is_favoured;
};

/* A zeroed one is empty. The first entry is the starting point. */
struct queue {
    VEC(struct queue_entry) entries;
    u64s_t in_all; /* the set of edges that every entry ran */
    size_t best;   /* the entry with the fewest edges, then hits, then bytes */
};

enum queue_reason queue_judge(const struct queue *queue, const graph_t *graph);
/* Copies the specimen. */
void queue_add(struct queue *queue, const struct specimen *specimen);
/* Favours a few entries that between them drop every edge that any entry has dropped. */
void queue_choose_favourites(struct queue *queue);
/* From 3 for a short path down to 0.25 for a long one, against the queue's mean. */
double queue_energy(const struct queue *queue, const struct queue_entry *entry);
void queue_free(struct queue *queue);
