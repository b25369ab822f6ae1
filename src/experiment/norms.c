#include "experiment/norms.h"

#include "arch/x86_64/effect.h"
#include "base/hash.h"
#include "run/bounded.h"

static uint64_t point_key(const struct point *point)
{
    return hash_number(hash_number(point->place, point->caller),
                       point->reg << 16 | point->size << 8 | point->is_after);
}

void norms_add_point(struct norms *norms, const struct point *point)
{
    if (point->reg == NO_REGISTER || !map_add(&norms->indexes, point_key(point)))
        return;
    *map_at(&norms->indexes, point_key(point)) = norms->probes.count;
    vec_push(&norms->probes, {*point, PATCH_PROBE});
    vec_push(&norms->norms, {0});
}

const struct norm *norms_find(const struct norms *norms, const struct point *point)
{
    const uint64_t *index = map_find(&norms->indexes, point_key(point));
    return index ? &norms->norms.items[*index] : NULL;
}

void norms_free(struct norms *norms)
{
    vec_free(&norms->probes);
    vec_free(&norms->norms);
    map_free(&norms->indexes);
}

struct error *norms_observe(const struct norms *norms, struct runner *runner, const bytes_t *input,
                            observations_t *ret)
{
    size_t count = norms->probes.count;
    vec_reserve(ret, count);
    ret->count = 0;
    for (size_t first = 0; first < count; first += RUN_MAX_PATCHES) {
        const struct run *run;
        TRY(bounded_run(runner,
                        &(struct run_request){input, RUN_PATCHED, 0, BOUNDED_LONG_RUN,
                                              .patches = norms->probes.items + first,
                                              .results = ret->items + first,
                                              .patch_count = MIN(count - first, RUN_MAX_PATCHES)},
                        &run));
        if (run->outcome != OUTCOME_PASSED)
            return NULL;
    }
    ret->count = count;
    return NULL;
}

static void add_example(struct norm *norm, uint32_t number)
{
    for (size_t i = 0; i < MIN(norm->runs + 1, NORM_EXAMPLES); i++)
        if (i == norm->runs || number < norm->examples[i]) {
            uint32_t later = norm->examples[i];
            norm->examples[i] = number;
            number = later;
        }
}

void norms_merge(struct norms *norms, const observations_t *observations, uint32_t number)
{
    norms->runs += observations->count > 0;
    vec_each (seen, observations) {
        struct norm *norm = &norms->norms.items[seen - observations->items];
        if (!seen->hits)
            continue;
        norm->low = norm->runs ? MIN(norm->low, seen->low) : seen->low;
        norm->high = norm->runs ? MAX(norm->high, seen->high) : seen->high;
        norm->has_zero |= seen->zeros > 0;
        add_example(norm, number);
        norm->runs++;
        /* The smallest that is positive, which does not depend on the order of the runs. */
        int64_t positive = seen->low > 0 ? seen->low : seen->high;
        if (positive > 0 && (!norm->usual || positive < norm->usual))
            norm->usual = positive;
    }
}

struct error *norms_force(struct runner *runner, const bytes_t *input, const struct point *point,
                          int64_t number, enum reaction *ret)
{
    enum { SLACK = 1 << 20, FACTOR = 4 }; /* a large count may make it endless */
    struct patch patch = {*point, PATCH_PROBE, INT64_MIN, INT64_MAX, number};
    struct patch_result result;
    struct run_request request = {
        input,           RUN_PATCHED, 0, BOUNDED_LONG_RUN, .patches = &patch, .results = &result,
        .patch_count = 1};
    const struct run *run;
    TRY(bounded_run(runner, &request, &run));
    uint64_t length = run->length;
    patch.action = PATCH_SET;
    request.block_limit = SLACK + FACTOR * length;
    TRY(bounded_run(runner, &request, &run));
    *ret = run->outcome == OUTCOME_CRASH ? REACTION_CRASH
           : run->length == length       ? REACTION_NONE
                                         : REACTION_COPES;
    return NULL;
}
