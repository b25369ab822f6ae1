#include "run/forked.h"

#include "run/handlers.h"
#include "run/patching.h"
#include "run/run_limits.h"
#include "run/sanitizer.h"
#include "run/thrown.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <sys/wait.h>

enum { KILL_SECONDS = 10 };

/* Waits for the child's end. A broken limit is left in run->outcome. */
static struct error *supervise(struct server *server, struct lanes *lanes,
                               const struct run_request *request, struct run *run)
{
    struct limits limits =
        limits_begin(request->timeout, server->spec.target->options.memory_limit);
    limits.memory +=
        server->spec.mode == RUN_STEPPED ? server->shared_size : 0; /* not the target's doing */
    pid_t child = 0;
    double halfway = limits.deadline - request->timeout / 2;
    for (;;) {
        /* Output is fetched now and then: waking for each line would double the cost of a run. */
        struct pollfd wait = {server->socket, POLLIN};
        poll(&wait, 1, child ? PROCESS_OUTPUT_MS : LIMITS_POLL_MS);
        struct agent_message message;
        message.type = AGENT_READY;
        if (wait.revents && !server_receive(server, &message))
            return error_create("the fork server died");
        if (child)
            process_read_errors(&server->process, &run->output);
        if (message.type == AGENT_NO_FORK) {
            errno = (int)message.a;
            return error_os("cannot fork the target");
        }
        if (message.type == AGENT_ENDED) {
            run->status = (int)message.a;
            if (message.b << 10 > limits.memory)
                run->outcome = OUTCOME_OOM;
            return NULL;
        }
        child = message.type == AGENT_SLOW ? (pid_t)message.a : child;
        if (message.type == AGENT_DRAIN)
            lanes_drain(lanes, server, request, run);
        if (halfway && clock_now() > halfway) {
            if (clock_now() < limits.deadline)
                lanes_note_halfway(lanes, server);
            halfway = 0;
        }
        if (run->outcome == OUTCOME_PASSED) {
            bool too_long = request->block_limit && run->length > request->block_limit;
            run->outcome = too_long ? OUTCOME_TIMEOUT : limits_check(&limits, child);
            if (run->outcome != OUTCOME_PASSED)
                server_send(server, AGENT_KILL);
        } else if (clock_now() > limits.deadline + KILL_SECONDS) {
            return error_create("the fork server stopped answering");
        }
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

struct error *forked_run(struct server *server, struct lanes *lanes,
                         const struct run_request *request, struct run *run)
{
    AUTO_VEC sizes_t order = {0};
    lanes_reset(lanes, server);
    patching_write(server, request, &order);
    handlers_write(server);
    struct error *error = server_send(server, AGENT_RUN) ? supervise(server, lanes, request, run)
                                                         : error_create("the fork server died");
    process_read_errors(&server->process, &run->output);
    if (!error && run->outcome == OUTCOME_PASSED && read_crash(server, run))
        run->outcome = crash_outcome(&run->crash);
    lanes_finish(lanes, server, request, run);
    patching_read(server, request, &order);
    handlers_read(server, run);
    return error;
}
