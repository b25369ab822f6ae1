#include "run/runner.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "run/forked.h"
#include "run/plain.h"

#include <fcntl.h>
#include <unistd.h>

/* A runner's slots with the janitor. Slot 0 is the target's own. */
enum { SLOT_TRACED = RUN_TRACED, SLOT_STEPPED = RUN_STEPPED, SLOT_PLAIN, SLOT_COUNT };
_Static_assert(1 + SLOT_COUNT * TARGET_MAX_WORKERS <= JANITOR_SLOTS, "a slot for every process");

struct runner {
    struct target *target;
    volatile pid_t *slots;
    char *input_path, *log_folder;
    struct server servers[2]; /* by mode; started when first needed */
    struct lanes lanes;
    struct run run;
    uint64_t run_count;
};

struct runner *runner_create(struct target *target, unsigned worker)
{
    struct runner *runner = xcalloc(1, sizeof *runner);
    runner->target = target;
    runner->slots = target->janitor->groups + 1 + (size_t)worker * SLOT_COUNT;
    /* Of one length for all workers, since the arguments' size moves the target's stack. */
    const char *suffix = target->options.suffix ?: "";
    runner->input_path = xformat("%s/%03u/input%s", target->janitor->scratch, worker, suffix);
    runner->log_folder = xformat("%s/%03u/logs", target->janitor->scratch, worker);
    return runner;
}

void runner_destroy(struct runner *runner)
{
    if (!runner)
        return;
    for (size_t i = 0; i < COUNT_OF(runner->servers); i++)
        server_stop(&runner->servers[i]);
    lanes_free(&runner->lanes);
    vec_free(&runner->run.output);
    vec_free(&runner->run.graph);
    vec_free(&runner->run.tail);
    free(runner->input_path);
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

static int open_input(const struct runner *runner)
{
    return open(runner->input_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

/* Opened anew each time, since the target may have removed or replaced it, or its folder. */
static struct error *write_input(struct runner *runner, const bytes_t *input)
{
    AUTO_CLOSE int fd = open_input(runner);
    if (fd < 0) {
        folder_remove(runner->input_path);
        TRY(folder_create(runner->log_folder));
        fd = open_input(runner);
    }
    if (fd < 0 || !file_write_all(fd, input->items, input->count) ||
        ftruncate(fd, (off_t)input->count))
        return error_os("cannot write %s", runner->input_path);
    return NULL;
}

static struct error *begin_run(struct runner *runner, const bytes_t *input)
{
    struct run *run = &runner->run;
    run->outcome = OUTCOME_PASSED;
    run->status = 0;
    run->length = run->output.count = run->graph.count = run->tail.count = 0;
    crash_clear(&run->crash);
    TRY(write_input(runner, input));
    runner->run_count++;
    run->seconds = clock_now();
    return NULL;
}

static struct error *run_plain(struct runner *runner, const struct run_request *request)
{
    TRY(begin_run(runner, request->input));
    struct plain_spec spec = {runner->target, runner->input_path, runner->log_folder,
                              runner->slots + SLOT_PLAIN};
    return plain_run(&spec, request, &runner->run);
}

static struct error *run_forked(struct runner *runner, const struct run_request *request)
{
    struct server *server = &runner->servers[request->mode];
    TRY(begin_run(runner, request->input));
    if (!server->shared) {
        struct server_spec spec = {runner->target, runner->input_path,
                                   runner->slots + request->mode, request->mode == RUN_STEPPED};
        struct error *error = server_greet(server, &spec) ?: server_install(server);
        if (error) {
            server_stop(server);
            return error_wrap(error, "cannot start %s again", runner->target->path);
        }
        runner->run.seconds = clock_now();
    }
    struct error *error = forked_run(server, &runner->lanes, request, &runner->run);
    if (!error)
        return NULL;
    /* An input can take the server down with it. That must not touch the next one. */
    error_destroy(error);
    server_stop(server);
    TRY(begin_run(runner, request->input));
    runner->run.outcome = OUTCOME_ERROR;
    return NULL;
}

struct error *runner_run(struct runner *runner, const struct run_request *request,
                         const struct run **ret)
{
    struct run_request complete = *request;
    complete.timeout = request->timeout ?: runner->target->options.timeout;
    if (runner->target->deadline)
        complete.timeout = MIN(complete.timeout, runner->target->deadline - clock_now());
    bool forks = request->mode <= RUN_STEPPED && !runner->target->untraced_reason;
    TRY(forks ? run_forked(runner, &complete) : run_plain(runner, &complete));
    struct run *run = &runner->run;
    run->seconds = clock_now() - run->seconds;
    *ret = run;
    return interrupt_check();
}

bool runner_step(const struct runner *runner, size_t age, struct step *ret)
{
    return lanes_step(&runner->servers[RUN_STEPPED], age, ret);
}

void runner_forget_steps(struct runner *runner)
{
    server_stop(&runner->servers[RUN_STEPPED]);
}
