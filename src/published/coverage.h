/* AFL's rule for unique crashes, as a stream: a crash is new if it has an edge that no earlier
 * crash had, or lacks one that all of them had. The groups depend on the order of the crashes. */
#pragma once

#include "base/map.h"
#include "graph/graph.h"

/* A zeroed one is empty. Its size follows the groups, not the crashes. */
struct coverage_rule {
    struct map in_any;    /* the edges that some crash had */
    u64s_t in_all;        /* the set of edges that every crash had */
    VEC(u64s_t) founders; /* the kernel features of each group's first crash */
};

/* Returns the crash's group, numbered from 0. A new crash opens a group; any other joins the one
 * whose first crash is nearest by the kernel, the earlier on a tie. */
size_t coverage_rule_add(struct coverage_rule *rule, const graph_t *graph);
void coverage_rule_free(struct coverage_rule *rule);
