#include "triage/sample.h"

#include "base/hash.h"

double sample_likeness(const struct input *a, const struct input *b)
{
    return (a->replay.graph == b->replay.graph) + (a->replay.tail == b->replay.tail) +
           sketch_similarity(&a->replay.sketch, &b->replay.sketch);
}

/* A steady, traced, quick and small input is the best to work on. */
static int compare_inputs(const void *a, const void *b)
{
    const struct input *x = *(struct input *const *)a, *y = *(struct input *const *)b;
    int by_outcome =
        COMPARE(x->replay.mode, y->replay.mode) ?: COMPARE(x->replay.outcome, y->replay.outcome);
    int by_cost = COMPARE(x->replay.cost, y->replay.cost) ?: COMPARE(x->size, y->size);
    return by_outcome ?: by_cost ?: COMPARE(x->hash, y->hash);
}

void sample_order(const input_list_t *inputs, input_list_t *ret)
{
    vec_assign(ret, inputs->items, inputs->count);
    vec_sort(ret, compare_inputs);
}

void strata_build(const input_list_t *inputs, bool by_stack, strata_t *ret)
{
    AUTO_VEC input_list_t order = {0};
    AUTO(map_free) struct map numbers = {0};
    AUTO(map_free) struct map traces = {0};
    sample_order(inputs, &order);
    vec_each (item, &order) {
        struct input *input = *item;
        size_t number = map_number(&numbers, by_stack ? input->known->stack : input->replay.crash);
        if (number == ret->count)
            vec_push(ret, {{0}});
        struct stratum *stratum = &ret->items[number];
        bool is_usable = !stratum->size++ || input->replay.mode == RUN_TRACED;
        uint64_t trace = hash_number(number, input->replay.graph ^ input->replay.tail);
        /* Two bugs may take one path, and differ only in their values. */
        if (by_stack ? is_usable && map_add(&traces, trace)
                     : is_usable || input->replay.mode == RUN_LEAKS)
            vec_push(&stratum->candidates, input);
    }
}

void strata_free(strata_t *strata)
{
    vec_each (stratum, strata)
        vec_free(&stratum->candidates);
    vec_free(strata);
}

void stratum_choose(struct stratum *stratum, size_t count, input_list_t *ret)
{
    struct input **candidates = stratum->candidates.items;
    size_t total = stratum->candidates.count;
    size_t goal = MIN(stratum->chosen + count, total);
    AUTO_FREE double *nearest = xcalloc(total, sizeof *nearest);
    /* Each round adds one chosen input to `nearest`, and picks the next if it is not yet chosen. */
    for (size_t next = 0; next < goal; next++) {
        size_t best = next;
        for (size_t i = MAX(next, stratum->chosen); next && goal < total && i < total; i++) {
            double likeness = sample_likeness(candidates[i], candidates[next - 1]);
            nearest[i] = MAX(nearest[i], likeness);
            best = next >= stratum->chosen && nearest[i] < nearest[best] ? i : best;
        }
        if (next < stratum->chosen)
            continue;
        struct input *choice = candidates[best];
        candidates[best] = candidates[next];
        nearest[best] = nearest[next];
        candidates[next] = choice;
        vec_push(ret, choice);
    }
    stratum->chosen = goal;
}
