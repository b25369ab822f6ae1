#include "published/coverage.h"

#include "graph/kernel.h"

/* The edges without those that only mark the start. The result borrows from `graph`. */
static graph_t real_edges(const graph_t *graph)
{
    size_t count = graph_edge_count(graph);
    return (graph_t){.items = count ? graph->items + graph->count - count : NULL, .count = count};
}

/* Tells whether any of the edges was new. */
static bool widen(struct map *in_any, const graph_t *edges)
{
    size_t before = in_any->count;
    vec_each (edge, edges)
        map_add(in_any, edge->key);
    return in_any->count > before;
}

/* Keeps what is among the edges too, and tells whether anything was dropped. */
static bool narrow(u64s_t *in_all, const graph_t *edges)
{
    size_t before = in_all->count, at = 0;
    in_all->count = 0;
    for (size_t i = 0; i < before; i++) {
        uint64_t key = in_all->items[i];
        while (at < edges->count && edges->items[at].key < key)
            at++;
        if (at < edges->count && edges->items[at].key == key)
            in_all->items[in_all->count++] = key;
    }
    return in_all->count < before;
}

static size_t nearest_founder(const struct coverage_rule *rule, const u64s_t *features)
{
    size_t nearest = 0;
    double best = 0;
    for (size_t i = 0; i < rule->founders.count && best < 1; i++) {
        double similarity = kernel_similarity(&rule->founders.items[i], features);
        if (similarity > best) {
            best = similarity;
            nearest = i;
        }
    }
    return nearest;
}

size_t coverage_rule_add(struct coverage_rule *rule, const graph_t *graph)
{
    graph_t edges = real_edges(graph);
    bool first = !rule->founders.count;
    if (first)
        vec_each (edge, &edges)
            vec_push(&rule->in_all, edge->key);
    bool gained = widen(&rule->in_any, &edges), lost = narrow(&rule->in_all, &edges);

    AUTO_VEC u64s_t features = {0};
    kernel_features(graph, &features);
    if (!first && !gained && !lost)
        return nearest_founder(rule, &features);
    vec_push(&rule->founders, features);
    features = (u64s_t){0};
    return rule->founders.count - 1;
}

void coverage_rule_free(struct coverage_rule *rule)
{
    map_free(&rule->in_any);
    vec_free(&rule->in_all);
    vec_each (founder, &rule->founders)
        vec_free(founder);
    vec_free(&rule->founders);
}
