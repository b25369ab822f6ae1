#include "reduce/reduce.h"

#include "reduce/mutate.h"
#include "reduce/queue.h"
#include "reduce/shrink.h"

enum {
    TRIM_PERCENT = 10, /* of the effort, for deleting what the rest has left idle */
    TURN_RUNS = 12,    /* a queue entry's turn at energy 1 */
    UNFAVOURED_ODDS = 16,
};

/* In percent of the effort. */
static const struct {
    uint64_t file;  /* for the first shrinking of the file */
    uint64_t stale; /* fuzzing stops once this much has brought no progress */
} SHARES[] = {[GOAL_SIZE] = {90, 0}, [GOAL_BOTH] = {80, 10}, [GOAL_COVERAGE] = {45, 40}};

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
            if (trial_confirm(trial, PATH_KNOWN))
                queue_add(queue, &trial->confirmed);
        } else if (graph_hash(&trial->run->graph) == graph_hash(&entry->graph) &&
                   mutate_is_simpler(&mutant, parent) && trial_confirm(trial, PATH_KNOWN)) {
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

static bool is_equal(const bytes_t *a, const bytes_t *b)
{
    return a->count == b->count && (!a->count || !memcmp(a->items, b->items, a->count));
}

/* Returns false if it stopped because the best entry had drifted. */
static bool fuzz(struct trial *trial, uint64_t patience)
{
    AUTO(queue_free) struct queue queue = {0};
    queue_add(&queue, &trial->last);
    for (size_t turn = 0, position = 0, stale = 0; stale < patience && trial_can_go_on(trial);
         turn++) {
        stale += take_turn(trial, &queue, next_entry(trial, &queue, turn, &position));
        const struct specimen *best = &queue.entries.items[queue.best].specimen;
        stale = best->graph.count < trial->last.graph.count ? 0 : stale;
        if (!is_equal(&best->bytes, &trial->last.bytes) &&
            !(trial_adopt(trial, best) && trial_audit_if_due(trial)))
            return false;
    }
    return true;
}

static void run_phases(struct trial *trial)
{
    uint64_t start = trial->runs, effort = trial->options->effort - start;
    enum reduce_goal goal = trial->last.graph.count ? trial->options->goal : GOAL_SIZE;
    trial->limit = start + effort * SHARES[goal].file / 100;
    shrink_file(trial);
    trial->limit = start + effort * (100 - TRIM_PERCENT) / 100;
    while (goal != GOAL_SIZE && !fuzz(trial, effort * SHARES[goal].stale / 100 + TURN_RUNS))
        ;
    trial->limit = start + effort;
    shrink_size(trial);
}

/* After a fall back, the effort that is left goes on from there. */
static void reduce(struct trial *trial)
{
    do
        run_phases(trial);
    while (!trial_audit(trial) && trial_can_go_on(trial));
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
    struct reduce_options settings = *options;
    settings.goal = GOAL_COVERAGE;
    settings.cause = NULL; /* the input may have been reduced since */
    trial.error = trial_init(&trial, runner, input, &settings, &crashed);
    AUTO(map_free) struct map graphs = {0};
    AUTO_VEC bytes_t mutant = {0};
    map_add(&graphs, graph_hash(&trial.last.graph));
    for (uint64_t made = 0;
         crashed && graphs.count <= wanted && made < options->effort && trial_can_go_on(&trial);
         made++) {
        vec_assign(&mutant, input->items, input->count);
        mutate_randomly(&mutant, &trial.random);
        if (!trial_run(&trial, &mutant) || map_find(&graphs, graph_hash(&trial.run->graph)) ||
            !trial_confirm(&trial, PATH_KNOWN))
            continue;
        map_add(&graphs, graph_hash(&trial.confirmed.graph));
        vec_push(ret, {{0}});
        specimen_copy(vec_last(ret), &trial.confirmed);
    }
    return trial_deinit(&trial);
}

void specimens_free(specimens_t *specimens)
{
    vec_each (specimen, specimens)
        specimen_free(specimen);
    vec_free(specimens);
}
