/* The method of the Igor paper: sample, reduce, grow rare sites, and cluster the graphs. */
#include "base/hash.h"
#include "graph/kernel.h"
#include "published/published.h"
#include "run/scout.h"
#include "triage/label.h"
#include "triage/reductions.h"
#include "triage/sample.h"

enum {
    STACK_SAMPLES = 50,
    RARE_SITE = 10,    /* inputs; such a site is grown to STACK_SAMPLES */
    MAX_POINTS = 3000, /* clustering takes cubic time */
};

/* docs/design.md says how these two were chosen. */
static const double SPLIT_SILHOUETTE = 0.7, OUTLIER_RATIO = 0.05;

struct reduced_sample {
    struct input *input;
    u64s_t original, reduced; /* kernel features */
    bytes_t bytes;
    size_t wanted; /* mutants to grow from it */
    specimens_t grown;
};

struct method_run {
    struct engine *engine;
    const input_list_t *crashing;
    uint64_t shard_count;
    bool is_merge;
    VEC(struct reduced_sample) samples;
    struct map by_input; /* an input's address to its sample's index */
    struct map by_stack; /* a stack to the sizes_t of its samples */
    input_list_t followers;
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
static struct error *choose_samples(struct method_run *run, const struct work *work,
                                    input_list_t *ret)
{
    struct engine *engine = run->engine;
    AUTO_VEC input_list_t reduced = {0};
    if (run->is_merge)
        TRY(work_select(engine, work, run->crashing, true, &reduced));
    AUTO(strata_free) strata_t strata = {0};
    strata_build(reduced.count ? &reduced : run->crashing, true, &strata);
    size_t limit = samples_per_stack(&strata), shards = MAX(run->shard_count, 1);
    vec_each (stratum, &strata)
        if (ret->count < MAX_POINTS && stratum->candidates.items[0]->replay.mode == RUN_TRACED)
            stratum_choose(stratum, (limit + shards - 1) / shards, ret);
    vec_each (item, ret) {
        *map_at(&run->by_input, (uintptr_t)*item) = run->samples.count;
        vec_push(&run->samples, {*item});
    }
    return NULL;
}

static void take_reduction(void *context, const struct job *job, const struct specimen *specimen)
{
    struct method_run *run = context;
    struct reduced_sample *sample =
        &run->samples.items[map_get(&run->by_input, (uintptr_t)job->input)];
    kernel_features(&specimen->graph, &sample->reduced);
    vec_assign(&sample->bytes, specimen->bytes.items, specimen->bytes.count);
}

static struct error *finish_sample(void *context, size_t index, struct runner *runner)
{
    struct method_run *run = context;
    struct reduced_sample *sample = &run->samples.items[index];
    struct engine *engine = run->engine;
    const graph_t *graph;
    if (work_is_late(engine))
        return NULL;
    TRY(work_trace(engine, sample->input, runner, &graph));
    kernel_features(graph, &sample->original);
    if (!sample->reduced.count)
        kernel_features(graph, &sample->reduced);
    if (!sample->wanted)
        return NULL;
    struct reduce_options options = reductions_options(
        &(struct job){engine, .input = sample->input, .waiting = 1}, engine->effort / 4);
    options.side = NULL;
    return reduce_grow(runner, &sample->bytes, &options, sample->wanted, &sample->grown);
}

/* Growing starts from the reduced input, so that the mutants need no reduction of their own. */
static struct error *grow_rare_sites(struct method_run *run)
{
    struct engine *engine = run->engine;
    AUTO(map_free) struct map inputs = {0};
    AUTO(map_free) struct map samples = {0};
    AUTO_VEC input_list_t growing = {0};
    vec_each (item, run->crashing)
        ++*map_at(&inputs, (*item)->known->site);
    vec_each (sample, &run->samples)
        ++*map_at(&samples, sample->input->known->site);
    size_t room =
        engine->effort && !run->shard_count ? MAX_POINTS - MIN(run->samples.count, MAX_POINTS) : 0;
    vec_each (sample, &run->samples) {
        uint64_t site = sample->input->known->site, count = map_get(&inputs, site);
        sample->wanted = count < RARE_SITE && sample->reduced.count
                             ? MIN((STACK_SAMPLES - count) / map_get(&samples, site), room)
                             : 0;
        room -= sample->wanted;
        if (sample->wanted)
            vec_push(&growing, sample->input);
    }
    TRY(work_prepare_steps(engine, &growing));
    return workers_run(&engine->workers, "trace", run->samples.count, finish_sample, run);
}

static void free_sets(u64s_t *sets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vec_free(&sets[i]);
}

static void label_sample(struct method_run *run, size_t index, size_t label)
{
    struct input *input = run->samples.items[index].input;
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
            vec_push(&stacks, sample->input->known->stack);
        }
    vec_each (sample, &run->samples)
        vec_each (mutant, &sample->grown) {
            vec_push(&features, {0});
            kernel_features(&mutant->graph, vec_last(&features));
            vec_push(&stacks, sample->input->known->stack);
        }
    const struct engine *engine = run->engine;
    struct published_options settings = {PUBLISHED_CLUSTER_LIMIT, OUTLIER_RATIO, true, engine->seed,
                                         engine->workers.count};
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
    struct input *input = run->followers.items[index];
    const sizes_t *fellows = (const sizes_t *)map_get(&run->by_stack, input->known->stack);
    AUTO_VEC u64s_t features = {0};
    const graph_t *graph;
    if (input->replay.mode == RUN_TRACED && !work_is_late(run->engine)) {
        TRY(work_trace(run->engine, input, runner, &graph));
        kernel_features(graph, &features);
    }
    double best = -1;
    vec_each (fellow, fellows) {
        const struct reduced_sample *sample = &run->samples.items[*fellow];
        double similarity = kernel_similarity(&features, &sample->original);
        input->label = similarity > best ? sample->input->label : input->label;
        best = MAX(best, similarity);
    }
    return NULL;
}

/* An input is run again for its kernel only if its stack's samples are in several groups. */
static struct error *follow_samples(struct method_run *run)
{
    struct engine *engine = run->engine;
    vec_each (item, run->crashing) {
        struct input *input = *item;
        const sizes_t *fellows = (const sizes_t *)map_get(&run->by_stack, input->known->stack);
        if (input->label)
            continue;
        input->label =
            fellows ? run->samples.items[fellows->items[0]].input->label : input->known->stack;
        bool is_split = false;
        for (size_t i = 1; fellows && i < fellows->count; i++)
            is_split |= run->samples.items[fellows->items[i]].input->label != input->label;
        if (is_split)
            vec_push(&run->followers, *item);
    }
    return workers_run(&engine->workers, "assign", run->followers.count, follow_nearest, run);
}

struct error *label_as_published(struct engine *engine, const input_list_t *crashing,
                                 uint64_t shard_count, bool is_merge)
{
    AUTO(method_run_free) struct method_run run = {engine, crashing, shard_count, is_merge};
    struct reductions reductions = {take_reduction, &run, engine->effort, GOAL_COVERAGE};
    struct work work = reductions_work(engine, &reductions);
    AUTO_VEC input_list_t chosen = {0};
    /* The stored graphs hold block ids, which depend on how much of the program is copied. */
    TRY(work_scout(engine, crashing));
    if (scout_is_needed(engine->workers.target))
        work.kind = hash_number(work.kind, program_block_count(engine_program(engine)));
    TRY(choose_samples(&run, &work, &chosen));
    if (engine->effort)
        TRY(work_run(engine, &work, &chosen));
    TRY(grow_rare_sites(&run));
    TRY(cluster(&run));
    return follow_samples(&run);
}
