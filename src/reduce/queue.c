#include "reduce/queue.h"

#include "reduce/trial.h"

static bool has_edge(const graph_t *graph, uint64_t key)
{
    size_t position = vec_count_at_most(graph, key);
    return position && graph->items[position - 1].key == key;
}

static bool has_fewer_hits(const graph_t *graph, const graph_t *other)
{
    bool fewer = false;
    size_t at = 0;
    vec_each (edge, graph) {
        while (at < other->count && other->items[at].key < edge->key)
            at++;
        if (at == other->count || other->items[at].key != edge->key ||
            other->items[at].hits < edge->hits)
            return false;
        fewer |= edge->hits < other->items[at].hits;
    }
    return fewer;
}

enum queue_reason queue_judge(const struct queue *queue, const graph_t *graph)
{
    const graph_t *best = &queue->entries.items[queue->best].specimen.graph;
    if (graph->count < best->count)
        return QUEUE_FEWER_EDGES;
    vec_each (key, &queue->in_all)
        if (!has_edge(graph, *key))
            return QUEUE_DROPPED_EDGE;
    return has_fewer_hits(graph, best) ? QUEUE_FEWER_HITS : QUEUE_REJECTED;
}

static int compare_entries(const struct queue_entry *a, const struct queue_entry *b)
{
    return COMPARE(a->specimen.graph.count, b->specimen.graph.count) ?: COMPARE(a->hits, b->hits)
               ?: COMPARE(a->specimen.bytes.count, b->specimen.bytes.count);
}

void queue_add(struct queue *queue, const struct specimen *specimen)
{
    struct queue_entry entry = {0};
    specimen_copy(&entry.specimen, specimen);
    vec_each (edge, &specimen->graph) {
        entry.hits += edge->hits;
        if (!queue->entries.count)
            vec_push(&queue->in_all, edge->key);
    }
    size_t kept = 0;
    vec_each (key, &queue->in_all)
        if (has_edge(&specimen->graph, *key))
            queue->in_all.items[kept++] = *key;
    queue->in_all.count = kept;
    vec_push(&queue->entries, entry);
    if (compare_entries(&entry, &queue->entries.items[queue->best]) < 0)
        queue->best = queue->entries.count - 1;
}

void queue_choose_favourites(struct queue *queue)
{
    struct queue_entry *best = &queue->entries.items[queue->best];
    for (size_t i = 0; i < queue->entries.count; i++)
        queue->entries.items[i].is_favoured = i == queue->best;
    /* The best entry has dropped all but its own edges. */
    vec_each (edge, &best->specimen.graph) {
        if (set_contains(&queue->in_all, edge->key))
            continue;
        struct queue_entry *choice = NULL;
        vec_each (entry, &queue->entries)
            if (!has_edge(&entry->specimen.graph, edge->key) &&
                (!choice || (COMPARE(choice->is_favoured, entry->is_favoured)
                                 ?: compare_entries(entry, choice)) < 0))
                choice = entry;
        if (choice)
            choice->is_favoured = true;
    }
}

double queue_energy(const struct queue *queue, const struct queue_entry *entry)
{
    static const struct {
        double below, energy; /* `below` is in means */
    } schedule[] = {{1 / 3.0, 3},  {1 / 2.0, 2}, {1 / 1.5, 1.5},
                    {1 / 0.75, 1}, {2, 0.75},    {3.3, 0.5}};
    double total = 0;
    vec_each (other, &queue->entries)
        total += (double)other->specimen.graph.count;
    double ratio = (double)entry->specimen.graph.count * (double)queue->entries.count / total;
    for (size_t i = 0; i < COUNT_OF(schedule); i++)
        if (ratio < schedule[i].below)
            return schedule[i].energy;
    return 0.25;
}

void queue_free(struct queue *queue)
{
    vec_each (entry, &queue->entries)
        specimen_free(&entry->specimen);
    vec_free(&queue->entries);
    vec_free(&queue->in_all);
}
