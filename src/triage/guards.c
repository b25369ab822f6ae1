/* Each round drops the guards that fail it, so the later rounds have little to watch: first the
 * bug's own inputs, then the user's passing ones, and last, where those say little, mutants. */
#include "triage/guards.h"

#include "base/hash.h"
#include "explain/guard_text.h"
#include "explain/own_bounds.h"
#include "reduce/crop.h"
#include "reduce/mutate.h"
#include "run/bounded.h"
#include "triage/encodings.h"

enum { MAX_INPUTS = 64, FEW_RUNS = 8, MUTANTS = 64, HANGING_MUTANTS = 3 };

/* A mutant that does far more work than the crash tells nothing. The factor allows for patches. */
enum { MUTANT_SLACK = 1 << 23, MUTANT_FACTOR = 128 };

struct trial {
    struct group *group;
    guards_t guards;
    bool is_cut; /* the clock stopped one of its runs */
};

struct search {
    struct engine *engine;
    contents_t passing;
    size_t mutants; /* for each group */
    VEC(struct trial) trials;
};

static size_t count_inputs(const struct group *group)
{
    return MIN(group->members.count, MAX_INPUTS);
}

/* The lead comes first. The others are spread over the members. */
static const struct input *input_at(const struct group *group, size_t index)
{
    const struct input *member =
        group->members.items[index * group->members.count / count_inputs(group)];
    return !index ? group->lead : member == group->lead ? group->members.items[0] : member;
}

static uint64_t key_of(const struct search *search, const struct group *group)
{
    uint64_t key = hash_number(hash_text(search->engine->seed, "guard"), search->engine->effort);
    AUTO_FREE char *source_map = json_dumps(sources_map(), 0); /* the source gives the names */
    key = hash_text(key, source_map ?: "");
    key = hash_number(hash_bytes(key, group->reduced.items, group->reduced.count), search->mutants);
    for (size_t i = 0; i < count_inputs(group); i++)
        key = hash_number(key, input_at(group, i)->hash);
    vec_each (passing, &search->passing)
        key = hash_number(key, passing->hash);
    return key;
}

static void list_viable(const struct trial *trial, guard_list_t *ret)
{
    vec_each (guard, &trial->guards)
        if (guard_is_viable(guard, count_inputs(trial->group)))
            vec_push(ret, guard);
}

/* Only what can be written in C is tried. */
static struct error *propose(struct engine *engine, struct trial *trial, struct runner *runner)
{
    const struct input *lead = trial->group->lead;
    AUTO(namer_free) struct namer namer = {engine_program(engine)};
    AUTO_VEC guards_t all = {0};
    AUTO_VEC bytes_t bytes = {0};
    guards_propose(input_cause(lead), &lead->known->crash, namer.program, &all);
    vec_each (guard, &all) {
        guard_write_code(guard, &namer);
        if (*guard->code)
            vec_append(&trial->guards, guard, 1);
    }
    TRY(files_read(engine->store, lead->hash, &bytes));
    runner_set_input(runner, &bytes, lead->suffix);
    return own_bounds_propose(runner, &bytes, input_cause(lead), &lead->known->crash, &namer,
                              &trial->guards);
}

static struct error *try_inputs(void *context, size_t index, struct runner *runner)
{
    struct search *search = context;
    struct trial *trial = &search->trials.items[index];
    size_t cuts = bounded_cuts();
    AUTO_VEC bytes_t bytes = {0};
    AUTO_VEC probe_results_t seen = {0};
    if (!work_is_late(search->engine))
        TRY(propose(search->engine, trial, runner));
    for (size_t i = 0; i < count_inputs(trial->group) && !work_is_late(search->engine); i++) {
        const struct input *input = input_at(trial->group, i);
        AUTO_VEC guard_list_t guards = {0};
        const struct run *run;
        list_viable(trial, &guards);
        if (!guards.count)
            break;
        TRY(files_read(search->engine->store, input->hash, &bytes));
        runner_set_input(runner, &bytes, input->suffix);
        TRY(guards_watch(runner, &guards, &(struct run_request){&bytes}, &seen, &run));
        for (size_t j = 0; run->outcome == OUTCOME_CRASH && j < seen.count; j++)
            guard_count_input(guards.items[j], &seen.items[j]);
    }
    trial->is_cut = bounded_cuts() > cuts;
    return NULL;
}

/* One run serves the guards of all groups. */
static struct error *try_passing(void *context, size_t index, struct runner *runner)
{
    struct search *search = context;
    struct engine *engine = search->engine;
    AUTO_VEC bytes_t bytes = {0};
    AUTO_VEC probe_results_t seen = {0};
    AUTO_VEC guard_list_t guards = {0};
    const struct run *run;
    pthread_mutex_lock(&engine->lock);
    vec_each (trial, &search->trials)
        list_viable(trial, &guards);
    pthread_mutex_unlock(&engine->lock);
    if (!guards.count || work_is_late(engine))
        return NULL;
    TRY(files_read_passing(engine->store, search->passing.items[index].hash, &bytes));
    runner_set_input(runner, &bytes, search->passing.items[index].suffix);
    size_t cuts = bounded_cuts();
    TRY(guards_watch(runner, &guards, &(struct run_request){&bytes}, &seen, &run));
    pthread_mutex_lock(&engine->lock);
    vec_each (trial, &search->trials)
        trial->is_cut |= bounded_cuts() > cuts;
    for (size_t i = 0; run->outcome == OUTCOME_PASSED && i < seen.count; i++)
        guard_count_passing(guards.items[i], &seen.items[i]);
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

/* A change to a byte that decides the crash gives the passing runs that are most like it. */
static void mutate_reproducer(const json_t *deciding, struct random *random, bytes_t *bytes)
{
    size_t count = json_array_size(deciding);
    const json_t *range = count ? json_array_get(deciding, random_below(random, count)) : NULL;
    size_t at = json_integer_value(json_array_get(range, 0)) +
                random_below(random, MAX(json_integer_value(json_array_get(range, 1)), 1));
    if (!range || at >= bytes->count || !random_below(random, 4))
        return mutate_randomly(bytes, random);
    uint8_t old = bytes->items[at];
    const uint8_t others[] = {0, 1, old - 1, old + 1, old / 2, random_below(random, 256)};
    bytes->items[at] = others[random_below(random, COUNT_OF(others))];
}

static struct error *try_mutants(struct search *search, const struct trial *trial,
                                 struct runner *runner)
{
    const struct group *group = trial->group;
    AUTO_VEC bytes_t original = {0};
    AUTO_VEC bytes_t mutant = {0};
    AUTO_VEC probe_results_t seen = {0};
    struct random random = {hash_number(search->engine->seed, group->lead->hash)};
    TRY(files_read(search->engine->store, group->lead->hash, &original));
    const bytes_t *reproducer = json_is_true(json_object_get(group->explanation, "is_reduced"))
                                    ? group_reduced(group, &original)
                                    : &original;
    if (crop_is_needed(reproducer->count)) /* a mutant would be a second copy */
        return NULL;
    runner_set_input(runner, &original, group->lead->suffix);
    uint64_t blocks = MUTANT_SLACK + ((uint64_t)MUTANT_FACTOR << MIN(group->lead->replay.cost, 32));
    struct run_request request = {&mutant, .timeout = runner_target(runner)->options.timeout,
                                  .block_limit = MIN(blocks, 2UL * BOUNDED_LONG_RUN)};
    for (size_t i = 0, hung = 0;
         i < search->mutants && hung < HANGING_MUTANTS && !work_is_late(search->engine); i++) {
        AUTO_VEC guard_list_t guards = {0};
        const struct run *run;
        list_viable(trial, &guards);
        if (!guards.count)
            break;
        vec_assign(&mutant, reproducer->items, reproducer->count);
        mutate_reproducer(json_object_get(group->explanation, "deciding"), &random, &mutant);
        TRY(guards_watch(runner, &guards, &request, &seen, &run));
        bool has_waited = run->outcome == OUTCOME_TIMEOUT && run->length <= request.block_limit;
        hung += has_waited ? HANGING_MUTANTS : outcome_is_limit(run->outcome);
        for (size_t j = 0; j < seen.count; j++)
            if (run->outcome == OUTCOME_PASSED)
                guard_count_passing(guards.items[j], &seen.items[j]);
            else if (crash_hash(&run->crash) == group->lead->replay.crash)
                guard_count_variant(guards.items[j], &seen.items[j]);
    }
    return NULL;
}

/* The plainest thing to say of passing runs: how they differ in one named value. */
static struct guard choose_norm(const guards_t *guards)
{
    AUTO_VEC guards_t plain = {0};
    vec_each (guard, guards)
        if (guard->form == GUARD_VALUE && !guard->is_late && guard->subject.is_main)
            vec_append(&plain, guard, 1);
    return guards_choose(&plain);
}

static struct error *conclude(void *context, size_t index, struct runner *runner)
{
    struct search *search = context;
    const struct trial *trial = &search->trials.items[index];
    struct group *group = trial->group;
    struct guard best = guards_choose(&trial->guards);
    if (best.reached < FEW_RUNS || best.inputs < FEW_RUNS)
        TRY(try_mutants(search, trial, runner));
    group->guard.is_cut = trial->is_cut || work_is_late(search->engine);
    if (group->guard.is_cut)
        return NULL;
    group->guard = guards_choose(&trial->guards);
    struct guard norm = choose_norm(&trial->guards);
    AUTO(namer_free) struct namer namer = {engine_program(search->engine)};
    guard_write_code(&group->guard, &namer);
    group->guarding = json_pack("{so so}", "guard", guard_describe(&group->guard, namer.program),
                                "norm", guard_tell_norm(&norm, &namer, &group->lead->known->crash));
    if (!group->explanation ||
        json_object_get(group->explanation, "is_cut")) /* it guided the mutants */
        return NULL;
    return work_remember(search->engine, key_of(search, group), &GUARDS_ENCODING, &group->guarding);
}

static struct error *plan(struct search *search, struct group *group)
{
    void *stored = NULL;
    TRY(work_recall(search->engine, key_of(search, group), &GUARDS_ENCODING, &stored));
    const struct replay *replay = &group->lead->replay;
    if (stored)
        group->guarding = json_incref(*(json_t **)stored);
    else if (replay->mode == RUN_TRACED && !outcome_is_limit(replay->outcome) &&
             input_cause(group->lead)->flaw)
        vec_push(&search->trials, {group});
    codec_destroy(&GUARDS_ENCODING, stored);
    return NULL;
}

static int compare_trials(const void *a, const void *b)
{
    const struct trial *x = a, *y = b;
    return compare_dearest_first(x->group->lead, y->group->lead);
}

static struct error *find_all(struct search *search, groups_t *groups)
{
    struct engine *engine = search->engine;
    AUTO_VEC input_list_t leads = {0};
    TRY(files_list_passing(engine->store, &search->passing));
    search->passing.count = MIN(search->passing.count, engine->plan.guarded);
    search->mutants =
        engine->plan.is_dear ? MIN(plan_share(&engine->plan, groups->count), MUTANTS) : MUTANTS;
    vec_each (group, groups)
        if (group->lead->engine == engine)
            TRY(plan(search, group));
    vec_each (trial, &search->trials)
        vec_push(&leads, trial->group->lead);
    if (!leads.count)
        return NULL;
    TRY(work_prepare_steps(engine, &leads));
    if (!engine->deadline)
        vec_sort(&search->trials, compare_trials);
    TRY(workers_run(&engine->workers, "guard", leads.count, try_inputs, search));
    TRY(workers_run(&engine->workers, "test guards", search->passing.count, try_passing, search));
    return workers_run(&engine->workers, NULL, leads.count, conclude, search);
}

struct error *guards_find(struct engine *engine, groups_t *groups)
{
    struct search search = {engine};
    struct error *error = engine->effort ? find_all(&search, groups) : NULL;
    vec_each (trial, &search.trials)
        vec_free(&trial->guards);
    vec_free(&search.trials);
    vec_free(&search.passing);
    return error;
}
