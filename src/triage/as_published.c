/* The method of the Igor paper: sample, reduce, grow rare sites, and cluster the graphs. */
#include "base/hash.h"
#include "graph/kernel.h"
#include "group/published.h"
#include "triage/reductions.h"
#include "triage/sample.h"

enum {
    STACK_SAMPLES = 50,
    RARE_SITE = 10,    /* inputs; such a site is grown to STACK_SAMPLES */
    MAX_POINTS = 3000, /* clustering takes cubic time */
};

/* docs/design.md says how these two were chosen. */
static const double SPLIT_SILHOUETTE = 0.7, OUTLIER_RATIO = 0.05;

struct sample {
    size_t input;
    u64s_t original, reduced; /* kernel features */
    bytes_t bytes;
    size_t wanted; /* mutants to grow from it */
    specimens_t grown;
};

struct method_run {
    struct triage *triage;
    VEC(struct sample) samples;
    struct map by_input; /* an input's address to its sample's index */
    struct map by_stack; /* a stack to the sizes_t of its samples */
    sizes_t followers;
};

static void method_run_free(struct method_run *run)
{
    vec_each (sample, &run->samples) {
        vec_free(&sample->original);
        vec_free(&sample->reduced);
        vec_free(&sample->bytes);
        specimens_free(&sample->grown);
    }
    map_each (entry, &run->by_stack) {
        vec_free((sizes_t *)entry->value);
        free((void *)entry->value);
    }
    vec_free(&run->samples);
    vec_free(&run->followers);
    map_free(&run->by_input);
    map_free(&run->by_stack);
}

static struct input *input_of(const struct method_run *run, const struct sample *sample)
{
    return &run->triage->inputs.items[sample->input];
}

/* The most that a stack may give, for the total to stay within bounds. */
static size_t samples_per_stack(const strata_t *strata)
{
    for (size_t limit = STACK_SAMPLES;; limit--) {
        size_t total = 0;
        vec_each (stratum, strata)
            total += MIN(stratum->candidates.count, limit);
        if (total <= MAX_POINTS || limit == 1)
            return limit;
    }
}

/* After a merge, the samples are chosen among those that the shards have reduced. */
static struct error *choose_samples(struct method_run *run, const struct work *work, sizes_t *ret)
{
    struct triage *triage = run->triage;
    AUTO_VEC sizes_t reduced = {0};
    if (triage->options->parts)
        TRY(work_select(triage, work, &triage->crashing, true, &reduced));
    AUTO(strata_free) strata_t strata = {0};
    strata_build(triage, reduced.count ? &reduced : &triage->crashing, true, &strata);
    size_t limit = samples_per_stack(&strata), shards = MAX(triage->options->shard_count, 1);
    vec_each (stratum, &strata)
        if (ret->count < MAX_POINTS &&
            triage->inputs.items[stratum->candidates.items[0]].replay.mode == RUN_TRACED)
            stratum_choose(triage, stratum, (limit + shards - 1) / shards, ret);
    vec_each (index, ret) {
        *map_at(&run->by_input, (uintptr_t)&triage->inputs.items[*index]) = run->samples.count;
        vec_push(&run->samples, {*index});
    }
    return NULL;
}

static void take_reduction(void *context, const struct input *input,
                           const struct specimen *specimen)
{
    struct method_run *run = context;
    struct sample *sample = &run->samples.items[map_get(&run->by_input, (uintptr_t)input)];
    kernel_features(&specimen->graph, &sample->reduced);
    vec_assign(&sample->bytes, specimen->bytes.items, specimen->bytes.count);
}

static struct error *finish_sample(void *context, size_t index, struct runner *runner)
{
    struct method_run *run = context;
    struct sample *sample = &run->samples.items[index];
    struct triage *triage = run->triage;
    const graph_t *graph;
    if (work_is_late(triage))
        return NULL;
    TRY(work_trace(triage, input_of(run, sample), runner, &graph));
    kernel_features(graph, &sample->original);
    if (!sample->reduced.count)
        kernel_features(graph, &sample->reduced);
    if (!sample->wanted)
        return NULL;
    struct reduce_options options =
        reductions_options(&(struct job){triage, .input = input_of(run, sample), .waiting = 1},
                           triage->options->effort / 4);
    options.side = NULL;
    return reduce_grow(runner, &sample->bytes, &options, sample->wanted, &sample->grown);
}

/* Growing starts from the reduced input, so that the mutants need no reduction of their own. */
static struct error *grow_rare_sites(struct method_run *run)
{
    struct triage *triage = run->triage;
    AUTO(map_free) struct map inputs = {0};
    AUTO(map_free) struct map samples = {0};
    AUTO_VEC sizes_t growing = {0};
    vec_each (index, &triage->crashing)
        ++*map_at(&inputs, triage->inputs.items[*index].known->site);
    vec_each (sample, &run->samples)
        ++*map_at(&samples, input_of(run, sample)->known->site);
    size_t room = triage->options->effort && !triage->options->shard_count
                      ? MAX_POINTS - MIN(run->samples.count, MAX_POINTS)
                      : 0;
    vec_each (sample, &run->samples) {
        uint64_t site = input_of(run, sample)->known->site, count = map_get(&inputs, site);
        sample->wanted = count < RARE_SITE && sample->reduced.count
                             ? MIN((STACK_SAMPLES - count) / map_get(&samples, site), room)
                             : 0;
        room -= sample->wanted;
        if (sample->wanted)
            vec_push(&growing, sample->input);
    }
    TRY(work_prepare_steps(triage, &growing));
    return crew_run(&triage->crew, "trace", run->samples.count, finish_sample, run);
}

static void free_sets(u64s_t *sets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vec_free(&sets[i]);
}

static void label_sample(struct method_run *run, size_t index, size_t label)
{
    struct input *input = input_of(run, &run->samples.items[index]);
    uint64_t *fellows = map_at(&run->by_stack, input->known->stack);
    *fellows = *fellows ?: (uintptr_t)xcalloc(1, sizeof(sizes_t));
    vec_push((sizes_t *)*fellows, index);
    input->label = label + 1;
}

static struct error *cluster(struct method_run *run)
{
    AUTO_VEC VEC(u64s_t) features = {0};
    AUTO_VEC u64s_t stacks = {0};
    AUTO_VEC sizes_t used = {0};
    vec_each (sample, &run->samples)
        if (sample->reduced.count) {
            vec_push(&used, sample - run->samples.items);
            vec_push(&features, sample->reduced);
            vec_push(&stacks, input_of(run, sample)->known->stack);
        }
    vec_each (sample, &run->samples)
        vec_each (mutant, &sample->grown) {
            vec_push(&features, {0});
            kernel_features(&mutant->graph, vec_last(&features));
            vec_push(&stacks, input_of(run, sample)->known->stack);
        }
    const struct triage_options *options = run->triage->options;
    struct published_options settings = {PUBLISHED_CLUSTER_LIMIT, OUTLIER_RATIO, true,
                                         options->seed, options->workers};
    AUTO_FREE size_t *labels = xcalloc(features.count, sizeof *labels);
    struct error *error = published_group(features.items, stacks.items, features.count, &settings,
                                          SPLIT_SILHOUETTE, labels);
    if (features.count)
        free_sets(features.items + used.count, features.count - used.count);
    for (size_t i = 0; i < used.count && !error; i++)
        label_sample(run, used.items[i], labels[i]);
    return error;
}

static struct error *follow_nearest(void *context, size_t index, struct runner *runner)
{
    struct method_run *run = context;
    struct input *input = &run->triage->inputs.items[run->followers.items[index]];
    const sizes_t *fellows = (const sizes_t *)map_get(&run->by_stack, input->known->stack);
    AUTO_VEC u64s_t features = {0};
    const graph_t *graph;
    if (input->replay.mode == RUN_TRACED && !work_is_late(run->triage)) {
        TRY(work_trace(run->triage, input, runner, &graph));
        kernel_features(graph, &features);
    }
    double best = -1;
    vec_each (fellow, fellows) {
        const struct sample *sample = &run->samples.items[*fellow];
        double similarity = kernel_similarity(&features, &sample->original);
        input->label = similarity > best ? input_of(run, sample)->label : input->label;
        best = MAX(best, similarity);
    }
    return NULL;
}

/* An input is run again for its kernel only if its stack's samples are in several groups. */
static struct error *follow_samples(struct method_run *run)
{
    struct triage *triage = run->triage;
    vec_each (index, &triage->crashing) {
        struct input *input = &triage->inputs.items[*index];
        const sizes_t *fellows = (const sizes_t *)map_get(&run->by_stack, input->known->stack);
        if (input->label)
            continue;
        input->label = fellows ? input_of(run, &run->samples.items[fellows->items[0]])->label
                               : input->known->stack;
        bool is_split = false;
        for (size_t i = 1; fellows && i < fellows->count; i++)
            is_split |=
                input_of(run, &run->samples.items[fellows->items[i]])->label != input->label;
        if (is_split)
            vec_push(&run->followers, *index);
    }
    return crew_run(&triage->crew, "assign", run->followers.count, follow_nearest, run);
}

struct error *label_as_published(struct triage *triage)
{
    AUTO(method_run_free) struct method_run run = {triage};
    struct reductions reductions = {take_reduction, &run, triage->options->effort};
    struct work work = reductions_work(triage, &reductions);
    AUTO_VEC sizes_t chosen = {0};
    TRY(choose_samples(&run, &work, &chosen));
    if (triage->options->effort)
        TRY(work_run(triage, &work, &chosen));
    TRY(grow_rare_sites(&run));
    TRY(cluster(&run));
    return follow_samples(&run);
}
