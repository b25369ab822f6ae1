#include "graph/kernel.h"
#include "lab.h"
#include "published/published.h"

#include <stdio.h>

struct graphs {
    const struct lab *lab;
    u64s_t *features;
    uint64_t *stacks;
};

static struct error *trace(void *context, size_t index, struct runner *runner)
{
    struct graphs *graphs = context;
    AUTO_VEC bytes_t input = {0};
    const struct run *run;
    TRY(lab_run(graphs->lab, index, runner, &input, &run));
    kernel_features(&run->graph, &graphs->features[index]);
    graphs->stacks[index] = crash_stack_hash(&run->crash, runner_target(runner)->program, SIZE_MAX);
    return NULL;
}

static struct error *print_variant(const struct graphs *graphs, double silhouette, double outliers)
{
    const strings_t *names = &graphs->lab->names;
    AUTO_FREE size_t *labels = xcalloc(names->count, sizeof *labels);
    struct published_options options = {PUBLISHED_CLUSTER_LIMIT, outliers, true, .workers = 1};
    TRY(published_group(graphs->features, graphs->stacks, names->count, &options, silhouette,
                        labels));
    for (size_t i = 0; i < names->count; i++)
        printf("silhouette %g, outliers %g\t%s\t%zu\n", silhouette, outliers, names->items[i],
               labels[i]);
    return NULL;
}

struct error *experiment_splits(struct lab *lab)
{
    static const double variants[][2] = {{0.3, 0}, {0.5, 0}, {0.6, 0},    {0.7, 0},  {0.8, 0},
                                         {0.9, 0}, {2, 0},   {0.7, 0.05}, {0.7, 0.2}};
    TRY(lab_open(lab));
    AUTO_FREE u64s_t *features = xcalloc(lab->names.count, sizeof *features);
    AUTO_FREE uint64_t *stacks = xcalloc(lab->names.count, sizeof *stacks);
    struct graphs graphs = {lab, features, stacks};
    struct error *error = workers_run(&lab->workers, NULL, lab->names.count, trace, &graphs);
    for (size_t i = 0; i < COUNT_OF(variants) && !error; i++)
        error = print_variant(&graphs, variants[i][0], variants[i][1]);
    for (size_t i = 0; i < lab->names.count; i++)
        vec_free(&features[i]);
    return error;
}
