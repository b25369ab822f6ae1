/* Looks for an input that gets round the patch: first at the values where the patch changes its
 * mind, then at those around the bug's bound, then at random. */
#include "verify/review.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "ledger/same_bug.h"
#include "verify/neighbours.h"

#include <inttypes.h>

enum {
    MOST_COST = 1600, /* in short runs, for one bug */
    RANDOM_COST = 600,
    CRASH_COST = 4,
    MOST_LEADS = 32,
    SLOWDOWN = 16, /* a neighbour that runs so much longer than its seed is cut short */
    LEAST_BLOCKS = 1 << 20,
    CALLERS_COMPARED = 3,
};
static const double MOST_SECONDS = 3; /* for a target that is slow outside its own code */

/* A neighbour that passed by a new path. It may have got past the patch, and be worth going on
 * from. */
struct lead {
    size_t seed;
    bytes_t bytes;
};

struct search {
    struct reviewer *reviewer;
    pthread_mutex_t *lock; /* for the reviewer */
    const struct cured *cured;
    struct runner *runner;
    const struct sample *seed;
    slots_t slots;
    bytes_t input;
    struct map paths;    /* the hash of each input that was run, to that of its blocks */
    struct map failures; /* the crash_hash() of those that were looked into */
    struct map seen_paths;
    VEC(struct lead) leads;
    struct reach reach; /* of all runs */
    uint64_t cost, most_cost, block_limit;
    double deadline;
};

static void search_free(struct search *search)
{
    vec_free(&search->slots);
    vec_free(&search->input);
    vec_each (lead, &search->leads)
        vec_free(&lead->bytes);
    vec_free(&search->leads);
    map_free(&search->seen_paths);
    reach_free(&search->reach);
    map_free(&search->paths);
    map_free(&search->failures);
}

static bool goes_on(const struct search *search)
{
    return !search->cured->review->objection && search->cost < search->most_cost &&
           clock_now() < search->deadline;
}

/* Whether one of the bug's inputs crashed like this. */
static struct error *is_like(struct search *search, const struct reported_bug *bug,
                             const json_t *crash, bool *ret)
{
    struct ledger *ledger = search->reviewer->ledger;
    AUTO(map_free) struct map seen = {0};
    size_t depth = MAX(ledger_depth(bug), CALLERS_COMPARED);
    const json_t *before;
    TRY(ledger_earlier_crash(ledger, bug, NULL, &before));
    *ret = before && same_bug(before, crash, depth);
    vec_each (verdict, &ledger->verdicts)
        if (!*ret && !strcmp(verdict->bug.text, bug->id.text) && map_add(&seen, verdict->crash)) {
            TRY(ledger_crash(ledger, verdict->crash, &before));
            *ret = before && same_bug(before, crash, depth);
        }
    return NULL;
}

/* Two bugs may crash at one place. The crash may be the other's as long as that one is there. */
static struct error *may_be_rival(struct search *search, const struct reported_bug *rival,
                                  const json_t *crash, bool *ret)
{
    struct ledger *ledger = search->reviewer->ledger;
    const struct verdict *lead = ledger_lead(ledger, rival);
    AUTO(sample_free) struct sample sample = {0};
    AUTO(reach_free) struct reach reach = {0};
    TRY(is_like(search, rival, crash, ret));
    if (!*ret || !lead)
        return NULL;
    TRY(files_read(ledger->store, lead->hash, &sample.bytes));
    TRY(files_read_suffix(ledger->store, lead->hash, sample.suffix));
    runner_set_input(search->runner, &sample.bytes, sample.suffix);
    TRY(reach_trace(search->runner, &sample.bytes, &reach));
    *ret = reach.outcome != OUTCOME_PASSED;
    return NULL;
}

static struct error *compare(struct search *search, const struct crash *crash, json_t **document,
                             bool *ret)
{
    struct reviewer *reviewer = search->reviewer;
    const char *id = document_string(search->cured->bug, "id");
    bool is_rival = false;
    *ret = false;
    *document = same_bug_document(crash, reviewer->workers->target->program, reviewer->lines);
    vec_each (bug, &reviewer->ledger->bugs)
        if (!strcmp(bug->id.text, id))
            TRY(is_like(search, bug, *document, ret));
    vec_each (bug, &reviewer->ledger->bugs)
        if (*ret && !is_rival && bug->state == REPORTED_OPEN && strcmp(bug->id.text, id) != 0)
            TRY(may_be_rival(search, bug, *document, &is_rival));
    *ret &= !is_rival;
    return NULL;
}

/* *ret describes the crash if it is the bug's, and is else NULL. */
static struct error *recognize(struct search *search, const struct crash *crash, char **ret)
{
    AUTO_JSON json_t *document = NULL;
    bool is_same;
    pthread_mutex_lock(search->lock);
    struct error *error = compare(search, crash, &document, &is_same);
    pthread_mutex_unlock(search->lock);
    runner_set_input(search->runner, &search->seed->bytes, search->seed->suffix);
    *ret = !error && is_same ? review_describe(document, OUTCOME_CRASH) : NULL;
    return error;
}

/* A new file among the temporary ones, since verifying leaves the output folder as it is. */
static struct error *save(const struct search *search, char **ret)
{
    const char *folder = getenv("TMPDIR"), *suffix = search->seed->suffix;
    *ret = xformat("%s/igor-%s-XXXXXX%s", folder && *folder ? folder : P_tmpdir,
                   document_string(search->cured->bug, "id"), suffix);
    AUTO_CLOSE int file = mkstemps(*ret, (int)strlen(suffix));
    return file < 0 || !file_write_all(file, search->input.items, search->input.count)
               ? error_os("cannot save an input that gets round the patch as %s", *ret)
               : NULL;
}

static struct error *look_into(struct search *search, struct crash crash, const char *change)
{
    AUTO(judgement_free) struct judgement judgement = {0};
    AUTO_FREE char *traced = NULL, *confirmed = NULL;
    struct review *review = search->cured->review;
    TRY(recognize(search, &crash, &traced));
    if (!traced)
        return NULL;
    TRY(judge_input(search->runner, &search->input, (struct judge_options){.doubts_crash = true},
                    &judgement));
    if (outcome_is_bug(judgement.outcome))
        TRY(recognize(search, &judgement.crash, &confirmed));
    if (!confirmed) {
        map_free(&search->failures);
        return NULL;
    }
    TRY(save(search, &review->saved));
    AUTO_FREE char *name = text_line(review->saved);
    review_object(review, OBJECTION_TOO_NARROW, "%s, which is %s%s, still shows the bug: %s.", name,
                  search->seed->name, change, confirmed);
    return NULL;
}

static void add_lead(struct search *search)
{
    vec_push(&search->leads, {search->seed - search->cured->samples.items});
    vec_assign(&vec_last(&search->leads)->bytes, search->input.items, search->input.count);
}

/* Runs search->input, unless it has been run. *path tells apart the ways that runs go. */
static struct error *try_input(struct search *search, const char *change, uint64_t *path)
{
    uint64_t key = hash_bytes(0, search->input.items, search->input.count);
    *path = map_get(&search->paths, key);
    search->cost++;
    if (*path)
        return NULL;
    const struct target *target = runner_target(search->runner);
    struct run_request request = {&search->input, RUN_TRACED, judge_hasty_timeout(target),
                                  search->block_limit, true};
    const struct run *run;
    AUTO_VEC u64s_t blocks = {0};
    TRY(runner_run(search->runner, &request, &run));
    graph_blocks(&run->graph, &blocks);
    *path = hash_bytes(run->status, blocks.items, blocks.count * sizeof *blocks.items) | 1;
    *map_at(&search->paths, key) = *path;
    reach_add(&search->reach, &blocks);
    if (map_add(&search->seen_paths, *path) && run->outcome == OUTCOME_PASSED &&
        search->leads.count < MOST_LEADS)
        add_lead(search);
    search->cost += run_cost(run) - 1 + (run->outcome == OUTCOME_PASSED ? 0 : CRASH_COST);
    search->block_limit = search->block_limit ?: MAX(run->length * SLOWDOWN, LEAST_BLOCKS);
    return run->outcome == OUTCOME_CRASH && map_add(&search->failures, crash_hash(&run->crash))
               ? look_into(search, run->crash, change)
               : NULL;
}

static struct error *try_value(struct search *search, const struct slot *slot, uint64_t value,
                               uint64_t *path)
{
    AUTO_FREE char *change =
        slot->form == SLOT_RUN
            ? xformat(" with %" PRIu64 " bytes in place of the %zu at offset %zu", value,
                      slot->length, slot->offset)
            : xformat(" with %" PRId64 " in place of the %" PRId64 " at offset %zu", (int64_t)value,
                      (int64_t)slot->value, slot->offset);
    slot_write(slot, &search->seed->bytes, value, &search->input);
    return try_input(search, change, path);
}

/* The patch's own bound is the nearest value, on the way to `far`, that takes another path. */
static struct error *try_edge(struct search *search, const struct slot *slot, uint64_t far)
{
    uint64_t near = slot->value, refused, path;
    TRY(try_value(search, slot, near, &refused));
    while (goes_on(search) && MAX(near, far) - MIN(near, far) > 1) {
        uint64_t middle = MIN(near, far) + (MAX(near, far) - MIN(near, far)) / 2;
        TRY(try_value(search, slot, middle, &path));
        *(path == refused ? &near : &far) = middle;
    }
    return goes_on(search) ? try_value(search, slot, far, &path) : NULL;
}

static struct error *try_slot(struct search *search, const struct slot *slot)
{
    AUTO_VEC u64s_t values = {0};
    uint64_t path;
    TRY(try_edge(search, slot, 0));
    if (slot->form != SLOT_DECIMAL && goes_on(search))
        TRY(try_edge(search, slot, slot_most(slot)));
    slot_list_values(slot, search->cured->bug, &values);
    vec_each (value, &values)
        if (goes_on(search))
            TRY(try_value(search, slot, *value, &path));
    return NULL;
}

static void choose_seed(struct search *search, size_t index)
{
    const struct cured *cured = search->cured;
    search->seed = &cured->samples.items[index];
    search->slots.count = 0;
    slots_list(!index && cured->has_reproducer ? cured->bug : NULL, &search->seed->bytes,
               &search->slots);
    runner_set_input(search->runner, &search->seed->bytes, search->seed->suffix);
}

static struct error *search_near(struct search *search)
{
    struct random random = {hash_text(0, document_string(search->cured->bug, "id"))};
    uint64_t path;
    choose_seed(search, 0);
    vec_assign(&search->input, search->seed->bytes.items, search->seed->bytes.count);
    TRY(try_input(search, " as it is", &path));
    vec_each (slot, &search->slots)
        if (goes_on(search))
            TRY(try_slot(search, slot));
    search->most_cost = search->cost + RANDOM_COST;
    while (goes_on(search)) {
        const struct lead *lead =
            search->leads.count && random_below(&random, 2)
                ? &search->leads.items[random_below(&random, search->leads.count)]
                : NULL;
        choose_seed(search,
                    lead ? lead->seed : random_below(&random, search->cured->samples.count));
        neighbour_at_random(lead ? &lead->bytes : &search->seed->bytes, &search->slots, &random,
                            &search->input);
        TRY(try_input(search, " with a few bytes changed", &path));
    }
    return NULL;
}

struct searches {
    struct reviewer *reviewer;
    const cured_list_t *all;
    pthread_mutex_t lock;
};

static struct error *search_one(void *context, size_t index, struct runner *runner)
{
    struct searches *searches = context;
    const struct cured *cured = &searches->all->items[index];
    const char *outcome = document_string(cured->bug, "outcome");
    const struct workers *workers = searches->reviewer->workers;
    bool is_main = !strcmp(workers->name, MAIN_BUILD);
    const char *obstacle =
        document_is_limit(cured->bug) || !strcmp(outcome, outcome_name(OUTCOME_LEAK))
            ? "nearby inputs, which are searched only for a crash"
        : !confinement_allows_altering(&workers->target->confinement)
            ? "nearby inputs, since igor cannot confine their runs here"
            : NULL;
    if (obstacle && is_main)
        review_skipped(cured->review, obstacle);
    if (obstacle || cured->review->objection)
        return NULL;
    AUTO(search_free)
    struct search search = {searches->reviewer,
                            &searches->lock,
                            cured,
                            runner,
                            .most_cost = MOST_COST - RANDOM_COST,
                            .deadline = clock_now() + MOST_SECONDS};
    TRY(search_near(&search));
    pthread_mutex_lock(search.lock);
    reach_add(&search.reviewer->searched, &search.reach.blocks);
    pthread_mutex_unlock(search.lock);
    review_tried(cured->review, "%zu nearby input%s%s%s", search.paths.count,
                 text_plural(search.paths.count), is_main ? "" : " on ",
                 is_main ? "" : workers->name);
    return NULL;
}

struct error *check_neighbours(struct reviewer *reviewer, const cured_list_t *all)
{
    return workers_run(reviewer->workers, "search", all->count, search_one,
                       &(struct searches){reviewer, all, PTHREAD_MUTEX_INITIALIZER});
}
