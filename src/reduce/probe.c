#include "reduce/probe.h"

#include "base/hash.h"
#include "reduce/crop.h"
#include "reduce/trial.h"

/* Zeroing a range may give the mutant that zeroing a wider one gave, so answers are kept. */
static bool changes_crash(struct trial *trial, const bytes_t *mutant)
{
    uint64_t hash = hash_bytes(0, mutant->items, mutant->count);
    if (map_find(&trial->tried, hash))
        return map_get(&trial->tried, hash);
    if (trial_run(trial, mutant))
        return false;
    *map_at(&trial->tried, hash) = true;
    return true;
}

/* A number is tried at both ends of its range, since only one of them may cure the crash. */
static bool decides(struct trial *trial, const bytes_t *input, struct range range)
{
    AUTO_VEC bytes_t mutant = {0};
    for (int inverts = 0; inverts < 2; inverts++) {
        vec_assign(&mutant, input->items, input->count);
        for (size_t at = range.start; at < range.end; at++)
            mutant.items[at] = inverts ? ~input->items[at] : 0;
        if (changes_crash(trial, &mutant))
            return true;
    }
    return false;
}

/* Halves every deciding range once, and tells whether any was wide enough to halve. */
static bool narrow(struct trial *trial, const bytes_t *input, ranges_t *deciding)
{
    AUTO_VEC ranges_t wide = *deciding;
    *deciding = (ranges_t){0};
    bool halved = false;
    vec_each (range, &wide) {
        uint64_t middle = range->start + (range->end - range->start) / 2;
        struct range halves[] = {{range->start, middle}, {middle, range->end}};
        halved |= middle > range->start;
        for (size_t i = 0; i < COUNT_OF(halves); i++)
            if (halves[i].start < halves[i].end &&
                (middle == range->start || decides(trial, input, halves[i])))
                vec_push(deciding, halves[i]);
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
                          const struct reduce_options *options, ranges_t *ret)
{
    *ret = (ranges_t){0};
    if (crop_is_needed(input->count))
        return NULL;
    struct trial trial;
    bool crashed = false;
    trial.error = trial_init(&trial, runner, input, options, &crashed);
    struct range whole = {0, input->count};
    if (crashed && input->count && trial_can_go_on(&trial) &&
        (input->count > 1 || decides(&trial, input, whole)))
        vec_push(ret, whole);
    while (trial_can_go_on(&trial) && narrow(&trial, input, ret))
        ;
    join_neighbours(ret);
    return trial_deinit(&trial);
}
