/* The methods that the paper compares itself with. */
#include "published/coverage.h"
#include "triage/label.h"

enum { BATCH_SIZE = 2048 }; /* graphs in memory at once */

void label_by_stack(struct program *program, const input_list_t *crashing, size_t depth)
{
    AUTO(map_free) struct map labels = {0};
    vec_each (item, crashing) {
        struct input *input = *item;
        uint64_t *label = map_at(&labels, input->replay.crash);
        input->label = *label = *label ?: crash_stack_hash(&input->known->crash, program, depth);
    }
}

struct batch {
    struct engine *engine;
    struct input *const *inputs;
    graph_t graphs[BATCH_SIZE];
};

static struct error *trace_one(void *context, size_t index, struct runner *runner)
{
    struct batch *batch = context;
    const struct input *input = batch->inputs[index];
    const graph_t *graph;
    if (input->replay.mode != RUN_TRACED || work_is_late(batch->engine))
        return NULL;
    TRY(work_trace(batch->engine, input, runner, &graph));
    vec_assign(&batch->graphs[index], graph->items, graph->count);
    return NULL;
}

/* The rule depends on the order of the crashes, which here is that of their hashes. */
struct error *label_by_coverage(struct engine *engine, const input_list_t *crashing)
{
    AUTO(coverage_rule_free) struct coverage_rule rule = {0};
    AUTO_FREE struct batch *batch = xcalloc(1, sizeof *batch);
    struct error *error = work_scout(engine, crashing);
    for (size_t start = 0; start < crashing->count && !error; start += BATCH_SIZE) {
        size_t count = MIN(BATCH_SIZE, crashing->count - start);
        batch->engine = engine;
        batch->inputs = crashing->items + start;
        error = workers_run(&engine->workers, "trace", count, trace_one, batch);
        for (size_t i = 0; i < count; i++) {
            struct input *input = batch->inputs[i];
            input->label = batch->graphs[i].count ? coverage_rule_add(&rule, &batch->graphs[i]) + 1
                                                  : input->known->stack;
            vec_free(&batch->graphs[i]);
        }
    }
    return error;
}
