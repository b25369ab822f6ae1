/* Two recursions may pass through one dispatcher, and an input may go round both. So sharing a call
 * is not enough: the smallest cycles are joined if they are mostly the same, and each other one
 * goes with the smallest that it holds most of. */
#include "group/cycles.h"

#include "group/sets.h"

static size_t count_common(const struct crash *a, const struct crash *b)
{
    size_t common = 0;
    for (size_t i = 0; i < a->frame_count; i++)
        for (size_t j = 0; j < b->frame_count; j++)
            if (a->frames[i] == b->frames[j]) {
                common++;
                break;
            }
    return common;
}

static bool is_smallest(const samples_t *samples, const sizes_t *cycles, size_t index)
{
    const struct crash *own = samples->items[index].crash;
    vec_each (other, cycles) {
        const struct crash *crash = samples->items[*other].crash;
        if (crash->frame_count < own->frame_count && count_common(crash, own) == crash->frame_count)
            return false;
    }
    return true;
}

static void join_to_smallest(const samples_t *samples, const sizes_t *smallest, size_t index,
                             bool is_one_of_them, size_t *sets)
{
    const struct crash *own = samples->items[index].crash;
    size_t best = index, most = 0;
    vec_each (other, smallest) {
        const struct crash *crash = samples->items[*other].crash;
        size_t common = count_common(crash, own);
        if (is_one_of_them && 2 * common > MIN(own->frame_count, crash->frame_count))
            sets_join(sets, index, *other);
        if (!is_one_of_them && common == crash->frame_count &&
            (common > most ||
             (common == most && crash_hash(crash) < crash_hash(samples->items[best].crash)))) {
            most = common;
            best = *other;
        }
    }
    sets_join(sets, index, best);
}

void cycles_join(const samples_t *samples, bool uses_cycles, size_t *sets)
{
    AUTO_VEC sizes_t cycles = {0};
    AUTO_VEC sizes_t smallest = {0};
    AUTO(map_free) struct map firsts = {0};
    vec_each (sample, samples) {
        size_t index = sample - samples->items;
        if (!crash_is(sample->crash, KIND_STACK_OVERFLOW))
            continue;
        /* Without a cycle, it is one function's frame that is too large. */
        bool has_cycle = uses_cycles && sample->crash->has_cycle;
        uint64_t *first = map_at(&firsts, has_cycle ? crash_hash(sample->crash) : sample->line);
        if (!*first && has_cycle)
            vec_push(&cycles, index);
        *first = *first ?: index + 1;
        sets_join(sets, index, *first - 1);
    }
    vec_each (index, &cycles)
        if (is_smallest(samples, &cycles, *index))
            vec_push(&smallest, *index);
    vec_each (index, &cycles)
        join_to_smallest(samples, &smallest, *index, is_smallest(samples, &cycles, *index), sets);
}
