#include "reduce/probe.h"

#include "base/hash.h"
#include "reduce/trial.h"

void probe_count_blocks(struct map *counts, const graph_t *graph)
{
    AUTO_VEC u64s_t blocks = {0};
    graph_blocks(graph, &blocks);
    vec_each (block, &blocks)
        ++*map_at(counts, *block);
}

/* Zeroing a range may give the mutant that zeroing a wider one gave, so answers are kept. */
static bool changes_crash(struct trial *trial, const bytes_t *mutant, struct probe *probe)
{
    uint64_t hash = hash_bytes(0, mutant->items, mutant->count);
    if (map_find(&trial->tried, hash))
        return map_get(&trial->tried, hash);
    if (trial_run(trial, mutant))
        return false;
    if (trial->run && trial->run->outcome == OUTCOME_PASSED) {
        probe_count_blocks(&probe->passing, &trial->run->graph);
        probe->passing_count++;
    }
    *map_at(&trial->tried, hash) = true;
    return true;
}

/* A number is tried at both ends of its range, since only one of them may cure the crash. */
static bool decides(struct trial *trial, const bytes_t *input, struct range range,
                    struct probe *probe)
{
    AUTO_VEC bytes_t mutant = {0};
    for (int inverts = 0; inverts < 2; inverts++) {
        vec_assign(&mutant, input->items, input->count);
        for (size_t at = range.start; at < range.end; at++)
            mutant.items[at] = inverts ? ~input->items[at] : 0;
        if (changes_crash(trial, &mutant, probe))
            return true;
    }
    return false;
}

/* Halves every deciding range once, and tells whether any was wide enough to halve. */
static bool narrow(struct trial *trial, const bytes_t *input, struct probe *probe)
{
    AUTO_VEC ranges_t wide = probe->deciding;
    probe->deciding = (ranges_t){0};
    bool halved = false;
    vec_each (range, &wide) {
        uint64_t middle = range->start + (range->end - range->start) / 2;
        struct range halves[] = {{range->start, middle}, {middle, range->end}};
        halved |= middle > range->start;
        for (size_t i = 0; i < COUNT_OF(halves); i++)
            if (halves[i].start < halves[i].end &&
                (middle == range->start || decides(trial, input, halves[i], probe)))
                vec_push(&probe->deciding, halves[i]);
    }
    return halved;
}

static void join_neighbours(ranges_t *ranges)
{
    size_t kept = 0;
    vec_each (range, ranges) {
        if (kept && ranges->items[kept - 1].end == range->start)
            ranges->items[kept - 1].end = range->end;
        else
            ranges->items[kept++] = *range;
    }
    ranges->count = kept;
}

struct error *probe_input(struct runner *runner, const bytes_t *input,
                          const struct reduce_options *options, struct probe *ret)
{
    *ret = (struct probe){0};
    struct trial trial;
    bool crashed = false;
    trial.error = trial_init(&trial, runner, input, options, &crashed);
    trial.request.always_graph = true;
    struct range whole = {0, input->count};
    if (crashed && input->count && trial_can_go_on(&trial) &&
        (input->count > 1 || decides(&trial, input, whole, ret)))
        vec_push(&ret->deciding, whole);
    while (trial_can_go_on(&trial) && narrow(&trial, input, ret))
        ;
    join_neighbours(&ret->deciding);
    return trial_deinit(&trial);
}

void probe_free(struct probe *probe)
{
    vec_free(&probe->deciding);
    map_free(&probe->passing);
}
