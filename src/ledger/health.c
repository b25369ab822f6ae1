#include "ledger/health.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "explain/documents.h"
#include "ledger/baseline.h"
#include "ledger/used.h"
#include "run/judge.h"
#include "run/scout.h"
#include "store/files.h"
#include "target/process.h"

enum { TRIED = 4, CONTROL_CANDIDATES = 16 }; /* inputs of each kind; passing inputs */

struct trial {
    bytes_t bytes;
    suffix_t suffix;
    const json_t *before; /* for a passing input, how it ended on the last build; else NULL */
};

typedef VEC(struct trial) trials_t;

static void trials_free(trials_t *trials)
{
    vec_each (trial, trials)
        vec_free(&trial->bytes);
    vec_free(trials);
}

/* How a run that showed no bug ended. */
struct ending {
    int status;
    uint64_t path;   /* a hash of its set of blocks */
    uint64_t blocks; /* their number */
};

static struct error *find_ending(struct runner *runner, const bytes_t *input, struct ending *ret)
{
    const struct run *run;
    AUTO_VEC u64s_t blocks = {0};
    TRY(runner_run(runner, &(struct run_request){input, RUN_TRACED, .always_graph = true}, &run));
    graph_blocks(&run->graph, &blocks);
    *ret = (struct ending){run->outcome == OUTCOME_PASSED ? run->status : -1,
                           hash_bytes(0, blocks.items, blocks.count * sizeof *blocks.items),
                           blocks.count};
    /* Only some of a large program is traced, so its blocks say nothing of how far a run came. */
    if (scout_is_needed(runner_target(runner)))
        *ret = (struct ending){ret->status, hash_bytes(0, input->items, input->count)};
    return NULL;
}

static struct error *record_controls(struct store *store, struct runner *runner)
{
    AUTO_JSON json_t *earlier = NULL;
    AUTO_VEC contents_t passing = {0};
    AUTO_VEC bytes_t bytes = {0};
    json_int_t build = (json_int_t)runner_target(runner)->identity;
    TRY(store_get(store, "controls", &earlier));
    if (document_integer(json_array_get(earlier, 0), "build") == build)
        return NULL;
    TRY(files_list_passing(store, &passing));
    AUTO_JSON json_t *controls = json_array();
    for (size_t i = 0;
         i < MIN(passing.count, CONTROL_CANDIDATES) && json_array_size(controls) < TRIED; i++) {
        struct ending ending;
        TRY(files_read_passing(store, passing.items[i].hash, &bytes));
        runner_set_input(runner, &bytes, passing.items[i].suffix);
        TRY(find_ending(runner, &bytes, &ending));
        if (ending.status == -1)
            break; /* it may be slow */
        /* An input that the target accepts says more than one that it turns down. */
        if (!ending.status || i + TRIED >= MIN(passing.count, CONTROL_CANDIDATES))
            json_array_append_new(controls,
                                  json_pack("{sI sI si sI}", "build", build, "hash",
                                            (json_int_t)passing.items[i].hash, "status",
                                            ending.status, "blocks", (json_int_t)ending.blocks));
    }
    return store_set(store, "controls", controls);
}

struct error *health_record(struct store *store, struct runner *runner)
{
    return record_controls(store, runner) ?: baseline_record(store, runner);
}

static struct error *add_stored(struct store *store, uint64_t hash, const json_t *before,
                                trials_t *trials)
{
    vec_push(trials, {.before = before});
    TRY(files_read_suffix(store, hash, vec_last(trials)->suffix));
    return (before ? files_read_passing : files_read)(store, hash, &vec_last(trials)->bytes);
}

static void add_file(const char *path, trials_t *trials)
{
    struct trial trial = {0};
    snprintf(trial.suffix, sizeof trial.suffix, "%s", findings_suffix(path));
    struct error *unread = file_read(path, MAX_INPUT_SIZE, &trial.bytes);
    if (unread)
        vec_free(&trial.bytes);
    else
        vec_push(trials, trial);
    error_destroy(unread);
}

/* Those that are likely to crash come first, since a crash settles it in one run. */
static struct error *choose_trials(struct ledger *ledger, const json_t *controls,
                                   const struct findings *findings, trials_t *ret)
{
    for (enum reported_state state = REPORTED_OPEN; state <= REPORTED_FIXED; state++)
        vec_each (bug, &ledger->bugs)
            if (bug->state == state && ret->count < TRIED && ledger_lead(ledger, bug))
                TRY(add_stored(ledger->store, ledger_lead(ledger, bug)->hash, NULL, ret));
    size_t index;
    const json_t *control;
    json_array_foreach (controls, index, control)
        TRY(add_stored(ledger->store, document_integer(control, "hash"), control, ret));
    for (size_t i = 1; findings && i <= TRIED; i++) {
        if (i <= findings->inputs.count)
            add_file(findings->inputs.items[findings->inputs.count - i].path, ret);
        if (i <= findings->passing.count)
            add_file(findings->passing.items[findings->passing.count - i], ret);
    }
    if (!ret->count) {
        vec_push(ret, {{0}});
        vec_push(&ret->items->bytes, '\n');
    }
    return NULL;
}

/* What the trials showed, if none of them crashed or hung. */
struct symptoms {
    size_t ran, succeeded; /* took the input; and exited with 0 */
    bool had_success;      /* a passing input did on the last build */
    uint64_t blocks, blocks_before;
    struct map paths;
    struct judgement last; /* of a trial that ran, or else of one that did not */
};

static void symptoms_free(struct symptoms *symptoms)
{
    map_free(&symptoms->paths);
}

static struct error *try_input(const struct trial *trial, struct runner *runner,
                               struct symptoms *symptoms, bool *is_alive)
{
    AUTO(judgement_free) struct judgement judgement = {0};
    runner_set_input(runner, &trial->bytes, trial->suffix);
    TRY(judge_input(runner, &trial->bytes, (struct judge_options){0}, &judgement));
    *is_alive = judgement.outcome < OUTCOME_PASSED;
    if (judgement.outcome == OUTCOME_PASSED || !symptoms->ran)
        symptoms->last = judgement;
    if (judgement.outcome != OUTCOME_PASSED)
        return NULL;
    struct ending ending;
    TRY(find_ending(runner, &trial->bytes, &ending));
    symptoms->ran++;
    symptoms->succeeded += !judgement.status;
    symptoms->had_success |= trial->before && !document_integer(trial->before, "status");
    symptoms->blocks = MAX(symptoms->blocks, ending.blocks);
    symptoms->blocks_before =
        MAX(symptoms->blocks_before, (uint64_t)document_integer(trial->before, "blocks"));
    map_add(&symptoms->paths, ending.path);
    return NULL;
}

/* A patch may turn every crashing input down, so an early end alone shows nothing. */
static struct error *find_fault(struct store *store, const struct symptoms *symptoms,
                                struct target *target, char **ret)
{
    const char *words = symptoms->last.problem;
    AUTO_FREE char *missing = NULL;
    TRY(used_find_missing(store, target, words, &missing));
    bool is_uniform = symptoms->paths.count == 1;
    uint64_t shrinkage = *words ? 2 : 5;
    if (!symptoms->succeeded && symptoms->had_success)
        *ret = xstrdup("it now turns down the passing inputs too");
    else if (is_uniform && missing && (!symptoms->succeeded || strstr(words, path_name(missing))))
        *ret = xformat("it ends the same way on every input, and did not find %s", missing);
    else if (is_uniform && symptoms->blocks &&
             symptoms->blocks * shrinkage < symptoms->blocks_before)
        *ret = xstrdup("it ends the same way on every input, long before the passing inputs did");
    return NULL;
}

struct error *health_check(struct ledger *ledger, const struct findings *findings,
                           struct runner *runner)
{
    AUTO_JSON json_t *controls = NULL;
    AUTO(trials_free) trials_t trials = {0};
    AUTO(symptoms_free) struct symptoms symptoms = {0};
    TRY(store_get(ledger->store, "controls", &controls));
    TRY(choose_trials(ledger, controls, findings, &trials));
    vec_each (trial, &trials) {
        bool is_alive;
        TRY(try_input(trial, runner, &symptoms, &is_alive));
        if (is_alive)
            return NULL;
    }
    const char *words = symptoms.last.problem;
    if (!symptoms.ran)
        return error_create("the build cannot run: %s", words);
    AUTO_FREE char *fault = NULL, *status = process_describe_status(symptoms.last.status);
    TRY(find_fault(ledger->store, &symptoms, runner_target(runner), &fault));
    return fault ? error_create("the build does not work: %s. "
                                "It ended with %s%s%s",
                                fault, status, *words ? ": " : "", words)
                 : NULL;
}
