#include "run/forked.h"

#include "crash/sanitizer.h"
#include "run/handlers.h"
#include "run/patching.h"
#include "run/run_limits.h"
#include "run/thrown.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <sys/wait.h>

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
    return too_long ? !watch->in_resident : run->outcome != OUTCOME_PASSED;
}

/* Starts the run and waits for its end. A broken limit is left in run->outcome. */
static struct error *supervise(struct watch *watch)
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

bool forked_always(void)
{
    return getenv("IGOR_ALWAYS_FORK");
}

static void note_lost_steps(void *context, size_t thread, const struct agent_step *steps,
                            size_t count)
{
    ((struct lane_state *)context)->lost_steps = true;
}

bool forked_start_up(struct server *server, struct lanes *lanes, struct agent_message *end)
{
    struct startup *startup = &server->startup;
    const struct target *target = server->spec.target;
    struct run_request request = {.step_sink = note_lost_steps, .sink_context = &startup->lane};
    struct run run = {.outcome = OUTCOME_PASSED};
    struct limits limits = limits_begin(target->options.timeout, 0);
    limits.memory = memory_limit(server);
    limits.deadline = MIN(limits.deadline, target->deadline ?: limits.deadline);
    lanes_reset(lanes, server);
    struct agent_message message = {AGENT_READY};
    bool lives = channel_send(startup->origin.socket, AGENT_RUN, 0);
    while (lives && message.type != AGENT_ENDED && !startup->lane.lost_steps) {
        struct pollfd wait = {startup->origin.socket, POLLIN};
        poll(&wait, 1, PROCESS_OUTPUT_MS);
        lives = (!wait.revents || channel_receive(wait.fd, &message)) &&
                limits_check(&limits, startup->pid) == OUTCOME_PASSED;
        process_read_errors(&server->process, &startup->output);
        if (wait.revents && message.type == AGENT_DRAIN)
            lanes_drain(lanes, server, &request, &run);
    }
    *end = message;
    lanes_suspend(lanes, server, &run, &startup->lane);
    return lives;
}

struct error *forked_run(struct server *server, struct lanes *lanes,
                         const struct run_request *request, struct run *run, bool *is_void)
{
    AUTO_VEC sizes_t order = {0};
    struct startup *startup = &server->startup;
    bool skips = startup_serves(server, request);
    struct origin *origin = skips ? &startup->origin : &server->origin;
    struct watch watch = {server, origin, lanes, request, run};
    /* What a sink has been given cannot be taken back. */
    if (!*is_void && !request->sink && !request->step_sink && !forked_always()) {
        TRY(origin_plan(origin));
        watch.in_resident = run->was_restored = origin->resident.pid;
    }
    watch.limits = limits_begin(request->timeout, 0);
    watch.limits.memory = memory_limit(server) + (watch.in_resident ? AGENT_RESIDENT_MEMORY : 0);
    watch.halfway = watch.limits.deadline - request->timeout / 2;
    lanes_reset(lanes, server);
    if (skips) {
        lanes_resume(lanes, server, &startup->lane, run);
        vec_assign(&run->output, startup->output.items, startup->output.count);
        run->skipped_seconds = startup->seconds;
    }
    patching_write(server, request, &order);
    handlers_write(server);
    struct error *error = supervise(&watch);
    process_read_errors(&server->process, &run->output);
    *is_void = watch.is_void;
    if (!error && !*is_void && run->outcome == OUTCOME_PASSED && read_crash(server, run))
        run->outcome = crash_outcome(&run->crash);
    lanes_finish(lanes, server, request, run);
    patching_read(server, request, &order);
    handlers_read(server, run);
    return error;
}
