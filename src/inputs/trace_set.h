/* Trace files that are to be compared with each other. */
#pragma once

#include "base/error.h"
#include "graph/graph.h"

/* A zeroed one is empty. The arrays have an item for each path once the set is loaded. */
struct trace_set {
    strings_t paths; /* sorted, without repeats */
    graph_t *graphs; /* an address has the same block number in all of them */
    u64s_t *features;
    uint64_t *last_addresses;
};

/* Fills the paths of an empty set. A root is a file, or a folder that stands for every regular file
 * under it. Links are followed, but no folder is entered twice. */
struct error *trace_set_find(struct trace_set *set, char *const *roots, size_t root_count);
/* Reads the files that were found. */
struct error *trace_set_load(struct trace_set *set, unsigned workers);
void trace_set_free(struct trace_set *set);
