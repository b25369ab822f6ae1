#include "reduce/trial.h"

#include "base/clock.h"
#include "base/hash.h"
#include "run/bounded.h"
#include "run/judge.h"

enum {
    /* A mutant is stopped by its count of blocks, which is the same on any machine. The clock stops
     * only one that hangs in a library for the whole timeout. */
    LENGTH_FACTOR = 2,
    LENGTH_SLACK = 100000,
    /* What a run counts against the effort, by what it costs. */
    PLAIN_RUN_COST = 4,
    LIMIT_COST = 50,
    WAIT_COST = 250,
    STEPPED_RUN_COST = 3,
    STEPPED_BLOCKS_PER_COST = 4000,
};

void specimen_copy(struct specimen *to, const struct specimen *from)
{
    vec_assign(&to->bytes, from->bytes.items, from->bytes.count);
    vec_assign(&to->graph, from->graph.items, from->graph.count);
    to->length = from->length;
    to->ending = from->ending;
}

void specimen_free(struct specimen *specimen)
{
    vec_free(&specimen->bytes);
    vec_free(&specimen->graph);
}

/* A mutant counts as hanging if it is in the same loop after a number of blocks, which is found
 * here. A loop that is reached late, or that mostly waits, would make each mutant cost too much. */
static struct error *init_hang(struct trial *trial, bool *hangs)
{
    enum { MOST_BLOCKS = 1 << 22, HANG_COST = 4 };
    const struct target *target = runner_target(trial->runner);
    struct run_request *request = &trial->request;
    specimen_copy(&trial->last, &(struct specimen){*request->input});
    request->timeout = judge_hasty_timeout(target);
    *hangs = false;
    for (request->block_limit = LENGTH_SLACK;
         request->mode == RUN_TRACED && request->block_limit < MOST_BLOCKS;
         request->block_limit *= LENGTH_FACTOR) {
        const struct run *run;
        TRY(runner_run(trial->runner, request, &run));
        specimen_copy(&trial->last, &(struct specimen){*request->input, run->graph});
        if (run->outcome != OUTCOME_TIMEOUT || run->length <= request->block_limit)
            break;
        if (crash_stack_hash(&run->crash, target->program, 1) ==
            crash_stack_hash(trial->options->hang, target->program, 1)) {
            *hangs = true;
            trial->surcharge = HANG_COST;
            return same_crash_init(&trial->same, trial->runner, request, run, NULL);
        }
    }
    return NULL;
}

struct error *trial_init(struct trial *trial, struct runner *runner, const bytes_t *input,
                         const struct reduce_options *options, bool *crashed)
{
    uint64_t hash = hash_bytes(0, input->items, input->count);
    *trial = (struct trial){runner,
                            options,
                            {input, options->mode, .skips_loops = !options->hang},
                            .random = {hash_number(options->seed, hash)},
                            .limit = options->effort};
    map_add(&trial->tried, hash);
    if (options->hang)
        return init_hang(trial, crashed);
    const struct run *run;
    TRY(bounded_run(runner, &trial->request, &run));
    specimen_copy(&trial->last,
                  &(struct specimen){*input, run->graph, run->length, same_crash_ending(run)});
    /* A size that the allocator turns down costs no more than a crash. Filling the memory does. */
    *crashed = outcome_is_bug(run->outcome) ||
               (run->outcome == OUTCOME_OOM && (run->crash.sanitizer || run->crash.signal));
    return *crashed && options->effort
               ? same_crash_init(&trial->same, runner, &trial->request, run, options->cause)
               : NULL;
}

struct error *trial_deinit(struct trial *trial)
{
    same_crash_deinit(&trial->same);
    map_free(&trial->tried);
    specimen_free(&trial->last);
    specimen_free(&trial->confirmed);
    specimens_free(&trial->audit.lineage);
    map_free(&trial->audit.verdicts);
    remedies_free(&trial->audit.remedies);
    return trial->error;
}

bool trial_can_go_on(struct trial *trial)
{
    if (trial->error || trial->runs >= trial->limit)
        return false;
    trial->was_cut |= trial->options->deadline && clock_now() > trial->options->deadline;
    return !trial->was_cut;
}

static uint64_t cost(const struct trial *trial)
{
    const struct run *run = trial->run;
    if (run->outcome == OUTCOME_TIMEOUT && run->length <= trial->request.block_limit)
        return trial->options->hang ? LIMIT_COST : WAIT_COST;
    bool fills_memory = run->outcome == OUTCOME_OOM &&
                        crash_outcome(&trial->same.crash) == OUTCOME_OOM && !run->crash.sanitizer &&
                        !run->crash.signal;
    return fills_memory ? LIMIT_COST : trial->same.edges.count ? run_cost(run) : PLAIN_RUN_COST;
}

bool trial_run(struct trial *trial, const bytes_t *mutant)
{
    trial->run = NULL;
    if (!trial_can_go_on(trial) ||
        !map_add(&trial->tried, hash_bytes(0, mutant->items, mutant->count)))
        return false;
    trial->request.input = mutant;
    if (!trial->options->hang)
        trial->request.block_limit = trial->last.length * LENGTH_FACTOR + LENGTH_SLACK;
    const struct run *run;
    if ((trial->error = runner_run(trial->runner, &trial->request, &run)))
        return false;
    trial->run = run;
    trial->runs += cost(trial) + trial->surcharge;
    struct program *program = runner_target(trial->runner)->program;
    if (same_crash_site(&trial->same, program, run))
        return true;
    const struct reduce_options *options = trial->options;
    if (options->side && run->outcome == OUTCOME_CRASH && run->crash.frame_count &&
        crash_stack_hash(&run->crash, program, 1) !=
            crash_stack_hash(&trial->same.crash, program, 1))
        trial->error = options->side(options->side_context, mutant, &run->crash);
    return false;
}

uint64_t trial_step_cost(const struct trial *trial)
{
    return STEPPED_RUN_COST + trial->last.length / STEPPED_BLOCKS_PER_COST;
}

/* Where coverage is the goal there are many specimens, and an audit sees only the best. */
bool trial_confirm(struct trial *trial, enum path_rule rule)
{
    const struct run *run = TAKE(trial->run);
    const bytes_t *mutant = trial->request.input;
    if (rule == PATH_KNOWN &&
        same_crash_takes_new_path(&trial->same, runner_target(trial->runner)->program, &run->graph))
        return false;
    specimen_copy(&trial->confirmed,
                  &(struct specimen){*mutant, run->graph, run->length, same_crash_ending(run)});
    bool is_same = true;
    if (trial->options->goal == GOAL_COVERAGE)
        trial->error = same_crash_check_cause(&trial->same, trial->runner, mutant, run, &is_same);
    return is_same && !trial->error;
}

bool trial_try(struct trial *trial, const bytes_t *mutant, enum path_rule rule)
{
    size_t edges = trial->last.graph.count;
    rule = trial->options->goal == GOAL_COVERAGE ? PATH_KNOWN : rule;
    if (!trial_run(trial, mutant) ||
        (rule == PATH_KNOWN && trial->run->graph.count > edges + edges / 64 + 2) ||
        !trial_confirm(trial, rule) || !trial_adopt(trial, &trial->confirmed))
        return false;
    if (rule == PATH_ANY)
        same_crash_allow_path(&trial->same, &trial->last.graph);
    return true;
}
