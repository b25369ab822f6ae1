/* Disjoint sets of the numbers below some count. */
#pragma once

#include "base/memory.h"

/* The caller frees the result. */
static inline size_t *sets_create(size_t count)
{
    size_t *parents = xcalloc(count, sizeof *parents);
    for (size_t i = 0; i < count; i++)
        parents[i] = i;
    return parents;
}

/* The least member of the item's set. */
static inline size_t sets_find(size_t *parents, size_t item)
{
    while (parents[item] != item)
        item = parents[item] = parents[parents[item]];
    return item;
}

/* Tells whether the two were apart. */
static inline bool sets_join(size_t *parents, size_t a, size_t b)
{
    a = sets_find(parents, a);
    b = sets_find(parents, b);
    parents[MAX(a, b)] = MIN(a, b);
    return a != b;
}
