#include "reduce/reduce.h"

#include "reduce/mutate.h"
#include "reduce/queue.h"
#include "reduce/shrink.h"

enum {
    FILE_PERCENT = 45, /* of the effort, for the first shrinking of the file */
    TRIM_PERCENT = 10, /* for the last, which deletes what the fuzzing has left idle */
    TURN_RUNS = 12,    /* a queue entry's turn at energy 1 */
    UNFAVOURED_ODDS = 16,
    STALE_PERCENT = 40, /* fuzzing stops once this much of the effort has brought no progress */
};

/* Returns the number of mutants made. The turn ends early when there is a better entry to go on
 * from. */
static size_t take_turn(struct trial *trial, struct queue *queue, size_t index)
{
    AUTO_VEC bytes_t mutant = {0};
    size_t made = 0, best = queue->best;
    size_t energy = (size_t)(TURN_RUNS * queue_energy(queue, &queue->entries.items[index]));
    for (; made < energy && queue->best == best && trial_can_go_on(trial); made++) {
        const bytes_t *parent = &queue->entries.items[index].specimen.bytes;
        vec_assign(&mutant, parent->items, parent->count);
        mutate_randomly(&mutant, &trial->random);
        if (!trial_run(trial, &mutant))
            continue;
        struct specimen *entry = &queue->entries.items[index].specimen;
        if (queue_judge(queue, &trial->run->graph)) {
            if (trial_confirm(trial))
                queue_add(queue, &trial->last);
        } else if (graph_hash(&trial->run->graph) == graph_hash(&entry->graph) &&
                   mutate_is_simpler(&mutant, parent) && trial_confirm(trial)) {
            vec_assign(&entry->bytes, mutant.items, mutant.count);
        }
    }
    return made;
}

/* Every other turn is the best entry's; the rest go round the queue. */
static size_t next_entry(struct trial *trial, struct queue *queue, size_t turn, size_t *position)
{
    if (turn % 2 == 0)
        return queue->best;
    queue_choose_favourites(queue);
    do
        *position = (*position + 1) % queue->entries.count;
    while (!queue->entries.items[*position].is_favoured &&
           random_below(&trial->random, UNFAVOURED_ODDS * queue->entries.count));
    return *position;
}

static void shrink_coverage(struct trial *trial)
{
    AUTO(queue_free) struct queue queue = {0};
    queue_add(&queue, &trial->last);
    uint64_t patience = trial->options->effort / 100 * STALE_PERCENT + TURN_RUNS;
    for (size_t turn = 0, position = 0, stale = 0; stale < patience && trial_can_go_on(trial);
         turn++) {
        size_t edges = queue.entries.items[queue.best].specimen.graph.count;
        stale += take_turn(trial, &queue, next_entry(trial, &queue, turn, &position));
        if (queue.entries.items[queue.best].specimen.graph.count < edges)
            stale = 0;
    }
    specimen_copy(&trial->last, &queue.entries.items[queue.best].specimen);
}

static void run_phases(struct trial *trial, uint64_t effort)
{
    bool is_traced = trial->last.graph.count;
    uint64_t start = trial->runs;
    trial->limit = start + effort * (is_traced ? FILE_PERCENT : 100) / 100;
    shrink_file(trial);
    trial->limit = start + effort * (100 - TRIM_PERCENT) / 100;
    if (is_traced)
        shrink_coverage(trial);
    trial->limit = start + effort;
    shrink_size(trial);
}

/* Tracing the cause of every mutant would double the time, and it rarely changes unless the way to
 * the crash does. So only the result's is traced; if that has drifted, the work is done again. */
static void reduce(struct trial *trial)
{
    AUTO(specimen_free) struct specimen original = {0};
    specimen_copy(&original, &trial->last);
    run_phases(trial, trial->options->effort);
    bool is_same = false;
    trial->error =
        trial->error
            ?: same_crash_recheck(&trial->same, trial->runner, &trial->last.bytes, &is_same);
    if (is_same)
        return;
    specimen_copy(&trial->last, &original);
    map_free(&trial->tried);
    trial->same.is_careful = true;
    run_phases(trial, trial->options->effort);
}

struct error *reduce_input(struct runner *runner, const bytes_t *input,
                           const struct reduce_options *options, struct reduction *ret)
{
    *ret = (struct reduction){0};
    struct trial trial;
    trial.error = trial_init(&trial, runner, input, options, &ret->crashed);
    vec_assign(&ret->original_graph, trial.last.graph.items, trial.last.graph.count);
    if (ret->crashed && options->effort)
        reduce(&trial);
    specimen_copy(&ret->best, &trial.last);
    ret->was_cut = trial.was_cut;
    return trial_deinit(&trial);
}

void reduction_free(struct reduction *reduction)
{
    vec_free(&reduction->original_graph);
    specimen_free(&reduction->best);
}

struct error *reduce_grow(struct runner *runner, const bytes_t *input,
                          const struct reduce_options *options, size_t wanted, specimens_t *ret)
{
    struct trial trial;
    bool crashed = false;
    trial.error = trial_init(&trial, runner, input, options, &crashed);
    AUTO(map_free) struct map graphs = {0};
    AUTO_VEC bytes_t mutant = {0};
    map_add(&graphs, graph_hash(&trial.last.graph));
    for (uint64_t made = 0;
         crashed && graphs.count <= wanted && made < options->effort && trial_can_go_on(&trial);
         made++) {
        vec_assign(&mutant, input->items, input->count);
        mutate_randomly(&mutant, &trial.random);
        if (!trial_run(&trial, &mutant) || map_find(&graphs, graph_hash(&trial.run->graph)) ||
            !trial_confirm(&trial))
            continue;
        map_add(&graphs, graph_hash(&trial.last.graph));
        vec_push(ret, {{0}});
        specimen_copy(vec_last(ret), &trial.last);
    }
    return trial_deinit(&trial);
}

void specimens_free(specimens_t *specimens)
{
    vec_each (specimen, specimens)
        specimen_free(specimen);
    vec_free(specimens);
}
