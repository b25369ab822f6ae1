#include "run/forked.h"

#include "base/file.h"
#include "crash/sanitizer.h"
#include "run/patching.h"
#include "run/run_limits.h"
#include "run/thrown.h"
#include "run/trap.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KILL_SECONDS = 10 };

/* A run under way. */
struct watch {
    struct server *server;
    struct origin *origin;
    struct lanes *lanes;
    const struct run_request *request;
    struct run *run;
    bool in_resident;
    bool is_void; /* it tells nothing, and a fork must repeat it */
    pid_t child;  /* known once the run takes a while */
    struct limits limits;
    double halfway;
};

static uint64_t memory_limit(const struct server *server)
{
    uint64_t steps = server->spec.mode == RUN_STEPPED ? server->shared_size : 0;
    return (server->spec.target->options.memory_limit << 20) + steps; /* not the target's doing */
}

static struct error *take_end(struct watch *watch, struct agent_message *end)
{
    watch->run->status = (int)end->a;
    if (end->b << 10 <= memory_limit(watch->server))
        return NULL;
    /* A resident's peak holds its own memory too, and never falls again. */
    watch->is_void |= watch->in_resident && end->b << 10 <= watch->limits.memory;
    watch->run->outcome = OUTCOME_OOM;
    return watch->in_resident && watch->origin->resident.pid
               ? origin_drop_resident(watch->origin, end)
               : NULL;
}

static struct error *end_resident(struct watch *watch)
{
    struct agent_message end;
    TRY(origin_drop_resident(watch->origin, &end));
    return take_end(watch, &end);
}

/* Tells whether the run has just broken a limit and must be killed. A resident that has had its
 * blocks stops by itself. */
static bool breaks_limit(struct watch *watch)
{
    struct run *run = watch->run;
    if (watch->halfway && clock_now() > watch->halfway) {
        if (clock_now() < watch->limits.deadline)
            lanes_note_halfway(watch->lanes, watch->server);
        watch->halfway = 0;
    }
    if (run->outcome != OUTCOME_PASSED)
        return watch->in_resident && clock_now() > watch->limits.deadline;
    bool too_long = watch->request->block_limit && run->length > watch->request->block_limit;
    run->outcome = too_long ? OUTCOME_TIMEOUT : limits_check(&watch->limits, watch->child);
    double budget_end = watch->server->spec.target->deadline; /* that goes by the clock */
    if (budget_end && clock_now() > budget_end)
        run->outcome = OUTCOME_TIMEOUT;
    return too_long ? !watch->in_resident : run->outcome != OUTCOME_PASSED;
}

/* Starts the run and waits for its end. A broken limit is left in run->outcome. */
static struct error *await_child(struct watch *watch)
{
    const struct origin *origin = watch->origin;
    int socket = watch->in_resident ? origin->resident.socket : origin->socket;
    channel_send(socket, AGENT_RUN, 0); /* a failure shows below */
    for (double slow = clock_now() + LIMITS_POLL_MS / 1e3;;) {
        /* Output is fetched now and then: waking for each line would double the cost of a run. */
        struct pollfd wait = {socket, POLLIN};
        poll(&wait, 1, watch->child ? PROCESS_OUTPUT_MS : LIMITS_POLL_MS);
        struct agent_message message;
        message.type = AGENT_READY;
        if (wait.revents && !channel_receive(socket, &message)) {
            watch->is_void = watch->in_resident;
            return watch->in_resident ? end_resident(watch) : error_create("the fork server died");
        }
        if (message.type == AGENT_NO_FORK) {
            errno = (int)message.a;
            return error_os("cannot fork the target");
        }
        if (message.type == AGENT_ENDED)
            return take_end(watch, &message);
        if (message.type == AGENT_SLOW || (watch->in_resident && clock_now() > slow))
            watch->child = watch->in_resident ? origin->resident.pid : (pid_t)message.a;
        if (watch->child)
            process_read_errors(&watch->server->process, &watch->run->output);
        if (message.type == AGENT_DRAIN)
            lanes_drain(watch->lanes, watch->server, watch->request, watch->run);
        if (breaks_limit(watch)) {
            if (watch->in_resident)
                return end_resident(watch);
            channel_send(socket, AGENT_KILL, 0);
        }
        if (clock_now() > watch->limits.deadline + KILL_SECONDS)
            return error_create("the fork server stopped answering");
    }
}

/* The same where the server itself runs the target. */
static struct error *await_server(struct watch *watch)
{
    struct server *server = watch->server;
    watch->child = *server->spec.watched = server->process.pid;
    AUTO_CLOSE int end = (int)syscall(SYS_pidfd_open, watch->child, 0);
    struct pollfd waits[] = {{server->origin.socket, POLLIN}, {end, POLLIN}};
    if (!channel_send(server->origin.socket, AGENT_RUN, true))
        return error_create("the fork server died");
    while (!process_has_ended(&server->process) && !breaks_limit(watch)) {
        poll(waits, COUNT_OF(waits), PROCESS_OUTPUT_MS);
        struct agent_message message;
        if (waits->revents && !channel_receive(waits->fd, &message))
            waits->fd = -1;
        process_read_errors(&server->process, &watch->run->output);
        lanes_drain(watch->lanes, server, watch->request, watch->run);
    }
    watch->run->status = process_end(&server->process, &watch->run->output);
    return NULL;
}

static void read_asan_error(const struct agent_crash *record, struct crash *crash)
{
    size_t length = 0;
    while (length < sizeof crash->kind - 1 && isgraph((uint8_t)record->asan_kind[length]))
        length++;
    memcpy(crash->kind, record->asan_kind, length);
    bool is_oom =
        crash_is(crash, "allocation-size-too-big") || crash_is(crash, "rss-limit-exceeded");
    crash->sanitizer = crash_is(crash, KIND_STACK_OVERFLOW) ? 0 : SANITIZER_ADDRESS;
    if (is_oom || !length)
        crash_set_kind(crash, is_oom ? KIND_OOM : KIND_UNKNOWN);
}

static void read_signal(const struct agent_crash *record, struct run *run)
{
    struct crash *crash = &run->crash;
    crash_set_signal(crash, record->signal, record->knows_access);
    if (record->signal == SIGSEGV && record->knows_access &&
        crash_is_near_stack(record->address, record->stack_pointer))
        crash_set_kind(crash, KIND_STACK_OVERFLOW);
    sanitizer_explain_abort(&run->output, crash);
}

static void read_stack(const struct server *server, const struct agent_crash *record,
                       struct run *run)
{
    AUTO_VEC u64s_t stack = {0};
    server_read_stack(server, record->frames, MIN(record->frame_count, AGENT_MAX_FRAMES), &stack);
    vec_each (place, &stack)
        crash_add_frame(&run->crash, server->spec.target->program, *place);
    thrown_trace_back(server, &stack, run);
}

/* A sanitizer that the agent has no hook in prints its report, and then aborts. The report tells
 * more than the stack of that abort, which serves only where the report has none. */
static bool read_report(const struct server *server, const struct agent_crash *record,
                        struct run *run)
{
    if (record->signal != SIGABRT ||
        !sanitizer_parse(&run->output, server->spec.target->program, &run->crash))
        return false;
    run->block = sanitizer_find_block(&run->output);
    if (!run->crash.frame_count)
        read_stack(server, record, run);
    crash_finish(&run->crash);
    return true;
}

/* Tells whether the run crashed. */
static bool read_crash(const struct server *server, struct run *run)
{
    const struct agent_crash record = server->shared->crash;
    struct crash *crash = &run->crash;
    if (record.state == AGENT_CRASH_EXIT && server->spec.target->is_libfuzzer) {
        crash_set_kind(crash, KIND_EXIT);
        read_stack(server, &record, run);
        return true;
    }
    bool by_asan =
        record.state == AGENT_CRASH_FATAL && !record.signal && server->spec.target->has_sanitizer;
    /* A signal in a process that the target forked counts only where a plain run would show it:
     * in a sanitizer's report, or in the target's own death. */
    bool is_shown = record.state == AGENT_CRASH_FATAL
                        ? WIFSIGNALED(run->status) || server->spec.target->has_sanitizer
                        : WIFSIGNALED(run->status) && WTERMSIG(run->status) == record.signal;
    bool by_signal = record.signal > 0 && record.signal < NSIG && is_shown;
    if (!by_asan && !by_signal) {
        if (WIFSIGNALED(run->status))
            crash_set_signal(crash, WTERMSIG(run->status), false);
        return WIFSIGNALED(run->status) || thrown_read_exit(server, run);
    }
    if (record.knows_access) {
        crash->access = record.is_write ? ACCESS_WRITE : ACCESS_READ;
        crash->size = by_asan ? record.access_size : 0;
    }
    crash->address = record.address;
    run->is_in_generated_code = record.is_in_generated_code;
    run->block = (struct range){record.block_start, record.block_start + record.block_size};
    if (read_report(server, &record, run))
        return true;
    if (by_asan)
        read_asan_error(&record, crash);
    else
        read_signal(&record, run);
    read_stack(server, &record, run);
    crash_finish(crash);
    return true;
}

/* Without a supervisor, this is the only sign that a library was handed what a refused call gave.
 */
static void note_refused_write(const struct server *server)
{
    const struct agent_crash *record = &server->shared->crash;
    struct sandbox *sandbox = server->spec.input->sandbox;
    if (sandbox->confinement->can_supervise || record->signal != SIGSEGV ||
        record->address >= AGENT_PAGE || loaded_modules_place(&server->modules, *record->frames))
        return;
    if (record->error_number == EACCES || record->error_number == EROFS)
        sandbox_note(sandbox, OBSTACLE_FILES, "write its files");
}

static void read_ending(const struct server *server, struct run *run)
{
    const struct agent_shared *shared = server->shared;
    if (run->outcome != OUTCOME_PASSED || !read_crash(server, run))
        return;
    run->outcome = crash_outcome(&run->crash);
    note_refused_write(server);
    if (run->outcome == OUTCOME_CRASH && run->crash.frame_count &&
        shared->handled_stack == agent_crash_stack(&shared->crash))
        run->fatal_stack = shared->handled_stack;
}

struct error *forked_run(struct server *server, struct lanes *lanes,
                         const struct run_request *request, struct forked_options options,
                         struct run *run, bool *is_void)
{
    AUTO_VEC sizes_t order = {0};
    struct watch watch = {server, &server->origin, lanes, request, run};
    /* What a sink has been given cannot be taken back. */
    if (options.shortcut == SHORTCUT_RESTORE && !request->sink && !request->step_sink) {
        TRY(origin_plan(watch.origin));
        watch.in_resident = watch.origin->resident.pid;
    }
    run->shortcut = MIN(options.shortcut, watch.in_resident ? SHORTCUT_RESTORE : SHORTCUT_FORK);
    watch.limits = limits_begin(request->timeout, 0);
    watch.limits.memory = memory_limit(server) + (watch.in_resident ? AGENT_RESIDENT_MEMORY : 0);
    watch.halfway = watch.limits.deadline - request->timeout / 2;
    lanes_reset(lanes, server, request);
    patching_write(server, request, &order);
    server->shared->fatal_stack = options.fatal_stack;
    server->shared->last_throw = options.last_throw;
    memcpy(server->shared->suffix, server->spec.input->suffix, AGENT_SUFFIX_SIZE);
    server->run_count++;
    double deadline = watch.limits.deadline;
    struct error *error = options.shortcut ? await_child(&watch) : await_server(&watch);
    run->seconds += watch.limits.deadline - deadline; /* its start, for now */
    process_read_errors(&server->process, &run->output);
    *is_void = watch.is_void;
    if (!error && !*is_void)
        read_ending(server, run);
    lanes_finish(lanes, server, request, run);
    trap_find_check(run, server->spec.target->program);
    patching_read(server, request, &order);
    return error;
}
