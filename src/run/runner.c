#include "run/runner.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/secrets.h"
#include "crash/lines.h"
#include "run/forked.h"
#include "run/leaks.h"
#include "run/plain.h"
#include "run/shortcuts.h"
#include "target/input_file.h"

#include <errno.h>

/* A runner's slots with the janitor, by mode. Slot 0 is the target's own. */
enum { SLOT_PLAIN = RUN_PLAIN, SLOT_COUNT };
_Static_assert(1 + SLOT_COUNT * TARGET_MAX_WORKERS <= JANITOR_SLOTS, "a slot for every process");

struct runner {
    struct target *target;
    volatile pid_t *slots;
    struct sandbox sandbox;
    struct input_file input;
    uint64_t own_input; /* the hash of the user's input at hand */
    char *log_folder;
    struct server servers[RUN_PLAIN]; /* by mode; started when first needed */
    struct lanes lanes;
    struct run run;
    struct usual_leaks usual_leaks;
    secrets_t secrets;
    uint64_t run_count;
    uint32_t last_throw;
    void *step_cache;
    void (*destroy_step_cache)(void *);
};

struct runner *runner_create(struct target *target, unsigned worker)
{
    struct runner *runner = xcalloc(1, sizeof *runner);
    runner->target = target;
    runner->slots = target->janitor->groups + 1 + (size_t)worker * SLOT_COUNT;
    sandbox_init(&runner->sandbox, &target->confinement, worker);
    input_file_init(&runner->input, target, &runner->sandbox);
    runner->log_folder = xformat("%s-logs", runner->sandbox.folder);
    secrets_find(target->options.command, &runner->secrets);
    return runner;
}

static void run_free(struct run *run)
{
    vec_free(&run->output);
    vec_free(&run->graph);
    vec_free(&run->tail);
    vec_free(&run->printed);
}

static void stop_servers(struct runner *runner)
{
    for (size_t i = 0; i < COUNT_OF(runner->servers); i++)
        server_stop(&runner->servers[i]);
}

void runner_destroy(struct runner *runner)
{
    if (!runner)
        return;
    stop_servers(runner);
    runner_forget_steps(runner);
    lanes_free(&runner->lanes);
    map_free(&runner->usual_leaks.stacks);
    run_free(&runner->run);
    input_file_free(&runner->input);
    sandbox_deinit(&runner->sandbox);
    free(runner->log_folder);
    secrets_free(&runner->secrets);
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

static uint64_t hash_input(const struct runner *runner, const bytes_t *input)
{
    return hash_bytes(hash_text(0, runner->input.suffix), input->items, input->count);
}

void runner_set_input(struct runner *runner, const bytes_t *input, const char *suffix)
{
    input_file_set_suffix(&runner->input, suffix);
    runner->own_input = hash_input(runner, input);
}

uint64_t runner_known_length(const struct runner *runner, const bytes_t *input)
{
    uint64_t hash = hash_input(runner, input);
    pthread_mutex_lock(&runner->target->lock);
    uint64_t length = map_get(&runner->target->lengths, hash);
    pthread_mutex_unlock(&runner->target->lock);
    return length;
}

static void note_length(struct runner *runner, uint64_t input)
{
    if (runner->run.outcome != OUTCOME_CRASH || runner->run.length < AGENT_LANE_BLOCKS)
        return;
    pthread_mutex_lock(&runner->target->lock);
    *map_at(&runner->target->lengths, input) = runner->run.length;
    pthread_mutex_unlock(&runner->target->lock);
}

void runner_stop_at_throw(struct runner *runner, uint32_t number)
{
    runner->last_throw = number;
}

static void begin_run(struct run *run)
{
    *run = (struct run){OUTCOME_PASSED,          .seconds = clock_now(), .output = run->output,
                        .printed = run->printed, .graph = run->graph,    .tail = run->tail};
    run->output.count = run->printed.count = run->graph.count = run->tail.count = 0;
}

/* Takes `reason`. */
static void leave_unjudged(struct run *run, char *reason)
{
    crash_clear(&run->crash);
    snprintf(run->crash.message, sizeof run->crash.message, "%s", reason);
    run->outcome = OUTCOME_ERROR;
    free(reason);
}

static struct error *run_plain(struct runner *runner, const struct run_request *request)
{
    begin_run(&runner->run);
    TRY(folder_create(runner->log_folder));
    struct plain_spec spec = {runner->target, &runner->input, runner->log_folder,
                              runner->slots + SLOT_PLAIN};
    TRY(plain_run(&spec, request, &runner->run));
    return runner->run.outcome == OUTCOME_LEAK
               ? leaks_choose(&runner->usual_leaks, &spec, request, &runner->run)
               : NULL;
}

/* Only the supervisor's overlay can be put back under a process that goes on, and only there can a
 * resident's half-made run be undone. */
static enum shortcut best_shortcut(const struct runner *runner)
{
    enum barrier barrier = runner->sandbox.barrier;
    return MIN(shortcuts_allowed(runner->target->shortcuts),
               barrier == BARRIER_SUPERVISOR   ? SHORTCUT_RESTORE
               : barrier == BARRIER_NAMESPACES ? SHORTCUT_NONE
                                               : SHORTCUT_FORK);
}

static struct error *start_server(struct runner *runner, struct server *server,
                                  const struct run_request *request)
{
    bool is_kept = server == &runner->servers[request->mode];
    struct server_spec spec = {runner->target, &runner->input,
                               runner->slots + (is_kept ? request->mode : SLOT_PLAIN),
                               request->mode};
    struct error *error = server_greet(server, &spec) ?: server_install(server);
    if (error)
        server_stop(server);
    else if (server_is_unfit_to_fork(server))
        shortcuts_forbid(runner->target->shortcuts, SHORTCUT_FORK);
    return error_wrap(error, "cannot start %s again", runner->target->path);
}

static struct error *run_copy(struct runner *runner, struct server *server,
                              const struct run_request *request, struct forked_options options,
                              struct run *run)
{
    if (!options.shortcut)
        server_stop(server);
    TRY(input_file_write(&runner->input, request->input));
    struct error *error = server->shared ? NULL : start_server(runner, server, request);
    /* One with threads of its own may die of having its code changed. */
    if (error && (best_shortcut(runner) || error->kind != ERROR_FAILED))
        return error;
    options.shortcut = MIN(options.shortcut, best_shortcut(runner));
    options.last_throw = runner->last_throw;
    begin_run(run);
    bool is_void = false;
    error = error ?: forked_run(server, &runner->lanes, request, options, run, &is_void);
    run->took_input = input_file_was_taken(&runner->input);
    if (!error && is_void)
        return run_copy(runner, server, request,
                        (struct forked_options){SHORTCUT_FORK, options.fatal_stack}, run);
    if (!error)
        return NULL;
    server_stop(server);
    if (error_is_shortage(error))
        return error;
    /* An input can take the server down with it. That must not touch the next one. */
    error_destroy(error);
    begin_run(run);
    run->outcome = OUTCOME_ERROR;
    return NULL;
}

/* Runs the input with the best shortcut and in a fresh process, and turns the shortcut off if they
 * end differently twice. */
static struct error *check_shortcut(struct runner *runner, const struct run_request *asked)
{
    struct run_request request = {asked->input, asked->mode < RUN_PLAIN ? asked->mode : RUN_TRACED,
                                  asked->timeout, asked->block_limit};
    AUTO(server_stop) struct server fresh = {0};
    AUTO(run_free) struct run run = {0};
    enum shortcut used = SHORTCUT_NONE;
    for (int round = 0; round < 2; round++) {
        TRY(run_copy(runner, &runner->servers[request.mode], &request,
                     (struct forked_options){best_shortcut(runner)}, &run));
        uint64_t quick = shortcuts_ending(&run);
        used = MAX(used, run.shortcut);
        TRY(run_copy(runner, &fresh, &request, (struct forked_options){SHORTCUT_NONE}, &run));
        runner->run_count += 2;
        if (!quick || !shortcuts_ending(&run) || quick == shortcuts_ending(&run))
            return NULL;
    }
    shortcuts_forbid(runner->target->shortcuts, used);
    return best_shortcut(runner) ? check_shortcut(runner, asked) : NULL;
}

static bool is_refusal_printed(const struct run *run)
{
    return run->status && run->outcome == OUTCOME_PASSED &&
           (lines_mention(&run->output, strerror(EACCES)) ||
            lines_mention(&run->output, strerror(EROFS)));
}

/* A run that the confinement got in the way of is repeated under another, or else says nothing. */
static void weigh_obstacle(struct runner *runner, bool is_own)
{
    struct sandbox *sandbox = &runner->sandbox;
    struct confinement *confinement = sandbox->confinement;
    struct run *run = &runner->run;
    pthread_mutex_lock(&sandbox->lock);
    if (!confinement->can_supervise && is_refusal_printed(run))
        sandbox_note(sandbox, OBSTACLE_FILES, "write its files");
    enum obstacle obstacle = sandbox->obstacle;
    AUTO_FREE char *attempt = xstrdup(obstacle ? sandbox->attempt : "");
    pthread_mutex_unlock(&sandbox->lock);
    if (obstacle == OBSTACLE_INTERRUPTION) {
        confinement->restarts_calls = run->must_repeat = true;
    } else if (obstacle == OBSTACLE_FILES && sandbox->barrier != BARRIER_NONE) {
        if ((run->must_repeat = is_own))
            confinement_loosen(confinement, sandbox->barrier, attempt);
        leave_unjudged(run, xformat("the target could not %s under igor's confinement", attempt));
    } else if (obstacle == OBSTACLE_REFUSAL) {
        if (is_own)
            confinement_note_refusal(confinement, attempt);
        if (run->outcome == OUTCOME_PASSED)
            leave_unjudged(run,
                           xformat("the target was not allowed to %s (see --unconfined)", attempt));
    }
}

static struct error *run_and_check(struct runner *runner, const struct run_request *request,
                                   uint64_t input, bool is_own)
{
    struct shortcuts *shortcuts = runner->target->shortcuts;
    struct run *run = &runner->run;
    bool is_traced = !runner->target->untraced_reason,
         is_copy = is_traced && request->mode < RUN_PLAIN;
    struct server *server = is_copy ? &runner->servers[request->mode] : NULL;
    struct forked_options options = {best_shortcut(runner)};
    if (!request->patch_count)
        options.fatal_stack = shortcuts_fatal_stack(shortcuts, input);
    runner->run_count++;
    TRY(is_copy ? run_copy(runner, server, request, options, run) : run_plain(runner, request));
    run->seconds = clock_now() - run->seconds;
    weigh_obstacle(runner, is_own);
    if (run->must_repeat || !is_traced)
        return NULL;
    bool is_as_given = !request->patch_count && !runner->last_throw;
    if (is_as_given && is_copy)
        note_length(runner, input);
    bool is_doubted = is_as_given && shortcuts_note(shortcuts, input, run);
    if (best_shortcut(runner) && (is_doubted || (server && shortcuts_are_due(server->run_count))))
        TRY(check_shortcut(runner, request));
    run->must_repeat = run->shortcut > best_shortcut(runner) ||
                       (is_as_given && run->fatal_stack && !options.fatal_stack);
    return NULL;
}

static struct error *run_confined(struct runner *runner, const struct run_request *request)
{
    struct confinement *confinement = &runner->target->confinement;
    uint64_t input = hash_input(runner, request->input);
    bool is_own = input == runner->own_input && !request->patch_count;
    if (sandbox_catch_up(&runner->sandbox))
        stop_servers(runner);
    if (!is_own && !confinement_allows_altering(confinement)) {
        begin_run(&runner->run);
        leave_unjudged(&runner->run, xstrdup("igor cannot confine an altered run here"));
        runner->run.seconds = 0;
        return NULL;
    }
    bool takes_turn = runner->sandbox.barrier == BARRIER_NONE && !confinement->is_lifted;
    if (takes_turn)
        pthread_mutex_lock(&confinement->turn);
    struct error *error = run_and_check(runner, request, input, is_own);
    if (takes_turn)
        pthread_mutex_unlock(&confinement->turn);
    return error;
}

/* Once the run is judged, and before anything that the target said can be stored or shown. */
static void mask_secrets(const secrets_t *secrets, struct run *run)
{
    secrets_mask(secrets, run->output.items, run->output.count);
    secrets_mask(secrets, run->printed.items, run->printed.count);
    secrets_mask(secrets, run->crash.message, strlen(run->crash.message));
}

struct error *runner_run(struct runner *runner, const struct run_request *request,
                         const struct run **ret)
{
    struct run_request complete = *request;
    complete.timeout = request->timeout ?: runner->target->options.timeout;
    if (runner->target->deadline)
        complete.timeout = MIN(complete.timeout, runner->target->deadline - clock_now());
    struct run *run = &runner->run;
    for (int tries = 0; !tries || (run->must_repeat && tries < RUN_MAX_TRIES && !request->sink &&
                                   !request->step_sink);
         tries++)
        TRY(run_confined(runner, &complete));
    if (outcome_is_limit(run->outcome) && !*run->crash.kind)
        crash_set_limit(&run->crash, run->outcome);
    mask_secrets(&runner->secrets, run);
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
