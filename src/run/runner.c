#include "run/runner.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "run/forked.h"
#include "run/leaks.h"
#include "run/plain.h"
#include "target/input_file.h"

/* A runner's slots with the janitor, by mode. Slot 0 is the target's own. */
enum { SLOT_PLAIN = RUN_PLAIN, SLOT_COUNT };
_Static_assert(1 + SLOT_COUNT * TARGET_MAX_WORKERS <= JANITOR_SLOTS, "a slot for every process");

struct runner {
    struct target *target;
    volatile pid_t *slots;
    struct input_file input;
    char *log_folder;
    struct server servers[RUN_PLAIN]; /* by mode; started when first needed */
    struct lanes lanes;
    struct run run;
    struct usual_leaks usual_leaks;
    uint64_t run_count;
    struct run_cap cap;
    uint32_t last_throw;
    void *step_cache;
    void (*destroy_step_cache)(void *);
};

struct runner *runner_create(struct target *target, unsigned worker)
{
    struct runner *runner = xcalloc(1, sizeof *runner);
    runner->target = target;
    runner->slots = target->janitor->groups + 1 + (size_t)worker * SLOT_COUNT;
    input_file_init(&runner->input, target, worker);
    runner->log_folder = xformat("%s-logs", runner->input.folder);
    return runner;
}

void runner_destroy(struct runner *runner)
{
    if (!runner)
        return;
    for (size_t i = 0; i < COUNT_OF(runner->servers); i++)
        server_stop(&runner->servers[i]);
    runner_forget_steps(runner);
    lanes_free(&runner->lanes);
    map_free(&runner->usual_leaks.stacks);
    vec_free(&runner->run.output);
    vec_free(&runner->run.graph);
    vec_free(&runner->run.tail);
    vec_free(&runner->run.printed);
    input_file_free(&runner->input);
    free(runner->log_folder);
    free(runner);
}

struct target *runner_target(const struct runner *runner)
{
    return runner->target;
}

uint64_t runner_run_count(const struct runner *runner)
{
    return runner->run_count;
}

void runner_set_suffix(struct runner *runner, const char *suffix)
{
    input_file_set_suffix(&runner->input, suffix);
}

void runner_stop_at_throw(struct runner *runner, uint32_t number)
{
    runner->last_throw = number;
}

void runner_set_cap(struct runner *runner, struct run_cap cap)
{
    runner->cap = cap;
}

static void begin_run(struct runner *runner)
{
    struct run *run = &runner->run;
    run->outcome = OUTCOME_PASSED;
    run->status = 0;
    run->was_restored = false;
    run->skipped_seconds = 0;
    run->length = run->output.count = run->graph.count = run->tail.count = 0;
    run->report_start = run->printed.count = 0;
    run->took_input = run->ran_handler = false;
    run->handled_throw = run->throw_number = 0;
    run->block = (struct range){0};
    crash_clear(&run->crash);
    runner->run_count++;
    run->seconds = clock_now();
}

static struct error *run_plain(struct runner *runner, const struct run_request *request)
{
    begin_run(runner);
    TRY(folder_create(runner->log_folder));
    struct plain_spec spec = {runner->target, &runner->input, runner->log_folder,
                              runner->slots + SLOT_PLAIN};
    TRY(plain_run(&spec, request, &runner->run));
    return runner->run.outcome == OUTCOME_LEAK
               ? leaks_choose(&runner->usual_leaks, &spec, request, &runner->run)
               : NULL;
}

static struct error *start_server(struct runner *runner, const struct run_request *request)
{
    struct server *server = &runner->servers[request->mode];
    struct server_spec spec = {runner->target, runner->input.stem, runner->input.folder,
                               runner->slots + request->mode, request->mode};
    TRY(input_file_write(&runner->input, request->input));
    struct error *error = server_greet(server, &spec) ?: server_install(server);
    if (error)
        server_stop(server);
    return error_wrap(error, "cannot start %s again", runner->target->path);
}

static struct error *prepare_server(struct runner *runner, const struct run_request *request)
{
    struct server *server = &runner->servers[request->mode];
    if (!server->shared)
        TRY(start_server(runner, request));
    memcpy(server->shared->suffix, runner->input.suffix, AGENT_SUFFIX_SIZE);
    server->shared->last_throw = runner->last_throw;
    if (!startup_is_due(server))
        return NULL;
    if (request->mode != RUN_TRACED)
        TRY(prepare_server(runner, &(struct run_request){request->input, RUN_TRACED}));
    TRY(input_file_write(&runner->input, request->input));
    struct error *error = startup_run(server, &runner->lanes, &runner->servers[RUN_TRACED].startup);
    if (error)
        server_stop(server);
    return error_wrap(error, "cannot start %s again", runner->target->path);
}

static struct error *run_forked(struct runner *runner, const struct run_request *request)
{
    struct server *server = &runner->servers[request->mode];
    TRY(prepare_server(runner, request));
    struct error *error;
    bool is_void = false;
    do {
        TRY(input_file_write(&runner->input, request->input));
        runner->run_count -= is_void;
        begin_run(runner);
        error = forked_run(server, &runner->lanes, request, &runner->run, &is_void);
        runner->run.took_input = input_file_was_taken(&runner->input);
    } while (is_void && !error);
    if (!error)
        return NULL;
    server_stop(server);
    if (error_is_shortage(error))
        return error;
    /* An input can take the server down with it. That must not touch the next one. */
    error_destroy(error);
    begin_run(runner);
    runner->run.outcome = OUTCOME_ERROR;
    return NULL;
}

struct error *runner_run(struct runner *runner, const struct run_request *request,
                         const struct run **ret)
{
    struct run_request complete = *request;
    complete.timeout = request->timeout ?: runner->target->options.timeout;
    complete.timeout = MIN(complete.timeout, runner->cap.seconds ?: complete.timeout);
    complete.block_limit = runner->cap.blocks ?: complete.block_limit;
    if (runner->target->deadline)
        complete.timeout = MIN(complete.timeout, runner->target->deadline - clock_now());
    bool forks = request->mode < RUN_PLAIN && !runner->target->untraced_reason;
    TRY(forks ? run_forked(runner, &complete) : run_plain(runner, &complete));
    struct run *run = &runner->run;
    if (run->ran_handler && !request->sink && !request->step_sink)
        TRY(run_forked(runner, &complete));
    run->seconds = clock_now() - run->seconds + run->skipped_seconds;
    if (outcome_is_limit(run->outcome) && !*run->crash.kind)
        crash_set_limit(&run->crash, run->outcome);
    *ret = run;
    return interrupt_check();
}

bool runner_locate(const struct runner *runner, uint64_t resume, struct step *ret)
{
    return lanes_locate(&runner->servers[RUN_STEPPED], resume, ret);
}

#define NAME_OF(function) #function

const char *runner_function_at(const struct runner *runner, uint64_t address)
{
    static const char *const names[AGENT_FUNCTION_COUNT] = {AGENT_FUNCTIONS(NAME_OF)};
    for (size_t i = 0; i < AGENT_FUNCTION_COUNT; i++)
        if (runner->servers[RUN_STEPPED].shared->functions[i] == address)
            return names[i];
    return NULL;
}

void **runner_step_cache(struct runner *runner, void (*destroy)(void *))
{
    runner->destroy_step_cache = destroy;
    return &runner->step_cache;
}

void runner_forget_steps(struct runner *runner)
{
    server_stop(&runner->servers[RUN_STEPPED]);
    server_stop(&runner->servers[RUN_PATCHED]);
    if (runner->step_cache)
        runner->destroy_step_cache(TAKE(runner->step_cache));
}
