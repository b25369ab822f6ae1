#include "target/supervisor.h"

#include "agent/protocol.h"
#include "base/file.h"
#include "target/held_call.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Since Linux 6.6: the two sides hand over on one processor, which is several times faster. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
enum { NOTIFY_SYNC_WAKE_UP = 1 };
/* Since Linux 5.19: no signal interrupts a call that the supervisor is at work on. */
enum { WAIT_KILLABLE = 1 << 5 };

struct supervisor {
    struct supervisor_spec spec;
    int ends[2]; /* the process sends the filter's listener from the second to the first */
    pthread_t thread;
    pid_t leader;
    uint64_t last_id;
};

/* A signal interrupts a call that is still waiting for the supervisor, so an open() fails with
 * EINTR where by hand it never would. Once that has been seen, every handler gets SA_RESTART. */
static struct answer restart_calls(const struct held_call *call)
{
    uint64_t address = call->arguments[2] + (call->is_native ? sizeof(uint64_t) : sizeof(uint32_t));
    uint32_t flags;
    if (held_call_read(call, address, &flags, sizeof flags))
        held_call_write(call, address, &(uint32_t){flags | SA_RESTART}, sizeof flags);
    return GO_ON;
}

static struct answer answer(const struct supervisor *supervisor, const struct seccomp_notif *event)
{
    const struct supervisor_spec *spec = &supervisor->spec;
    struct held_call call = {syscalls_find(event->data.arch, event->data.nr), event->data.nr,
                             event->data.arch == AUDIT_ARCH_X86_64, (pid_t)event->pid,
                             .sandbox = spec->sandbox};
    memcpy(call.arguments + 1, event->data.args, sizeof event->data.args);
    if (!call.syscall)
        return FAIL_WITH(ENOSYS);
    if (call.syscall->kind < SYSCALL_PROCESS)
        return file_calls_answer(&call, spec->used_files, spec->overlays);
    if (call.syscall->kind == SYSCALL_SIGACTION)
        return restart_calls(&call);
    return call.syscall->kind == SYSCALL_EXIT ? GO_ON
                                              : outward_calls_answer(&call, supervisor->leader);
}

/* Tells whether the call was still waiting. */
static bool reply(struct sandbox *sandbox, int listener, uint64_t id, struct answer answer)
{
    if (answer.type == ANSWER_DESCRIPTOR) {
        AUTO_CLOSE int fd = (int)answer.value;
        struct seccomp_notif_addfd addition = {
            id, .srcfd = fd, .newfd_flags = answer.closes_on_exec ? O_CLOEXEC : 0};
        answer.value = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
        answer.value = answer.value < 0 ? -errno : answer.value;
        if (answer.value == -EINVAL) /* before Linux 5.9 */
            sandbox_note(sandbox, OBSTACLE_FILES, "write a file");
    }
    struct seccomp_notif_resp response = {
        id, MAX(answer.value, 0), (int)MIN(answer.value, 0),
        answer.type == ANSWER_GO_ON ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0};
    return !ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

/* Calls are numbered in order, so a gap is one that left before its turn. Even the last is found,
 * since the filter holds the process's exit. */
static void serve(struct supervisor *supervisor, int listener)
{
    struct sandbox *sandbox = supervisor->spec.sandbox;
    struct seccomp_notif event = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &event))
        return;
    pthread_mutex_lock(&sandbox->lock);
    if (supervisor->leader && event.id != supervisor->last_id + 1)
        sandbox_note(sandbox, OBSTACLE_INTERRUPTION, "finish a call that a signal interrupted");
    supervisor->leader = supervisor->leader ?: (pid_t)event.pid;
    if (reply(sandbox, listener, event.id, answer(supervisor, &event)))
        supervisor->last_id = event.id;
    pthread_mutex_unlock(&sandbox->lock);
}

struct envelope {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    char byte;
    struct iovec vector;
    struct msghdr header;
};

/* Returns the place for the one descriptor that it carries. */
static void *envelope_init(struct envelope *envelope)
{
    *envelope = (struct envelope){.vector = {&envelope->byte, 1},
                                  .header = {.msg_iov = &envelope->vector,
                                             .msg_iovlen = 1,
                                             .msg_control = envelope->control,
                                             .msg_controllen = sizeof envelope->control}};
    struct cmsghdr *rights = (struct cmsghdr *)envelope->control;
    *rights = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    return CMSG_DATA(rights);
}

static void *supervise(void *context)
{
    struct supervisor *supervisor = context;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    struct envelope envelope;
    const void *carried = envelope_init(&envelope);
    if (recvmsg(supervisor->ends[0], &envelope.header, MSG_CMSG_CLOEXEC) <= 0 ||
        !envelope.header.msg_controllen)
        return NULL;
    AUTO_CLOSE int listener;
    memcpy(&listener, carried, sizeof listener);
    ioctl(listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
    for (;;) {
        struct pollfd waits[] = {{listener, POLLIN}, {supervisor->ends[0], POLLIN}};
        poll(waits, COUNT_OF(waits), -1);
        if (waits[1].revents || waits[0].revents & POLLHUP)
            return NULL;
        if (waits[0].revents & POLLIN)
            serve(supervisor, listener);
    }
}

static void release(struct supervisor *supervisor)
{
    file_close(&supervisor->ends[0]);
    file_close(&supervisor->ends[1]);
    free(supervisor);
}

struct error *supervisor_create(const struct supervisor_spec *spec, struct supervisor **ret)
{
    struct supervisor *supervisor = xcalloc(1, sizeof *supervisor);
    *supervisor = (struct supervisor){*spec, .ends = {-1, -1}};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, supervisor->ends) ||
        (errno = pthread_create(&supervisor->thread, NULL, supervise, supervisor))) {
        struct error *error = error_os("cannot supervise the target");
        release(supervisor);
        return error;
    }
    *ret = supervisor;
    return NULL;
}

/* Returns the listener, or -1. */
static int install(const bytes_t *filter)
{
    struct sock_fprog program = {filter->count / sizeof(struct sock_filter), (void *)filter->items};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* TSYNC_ESRCH does nothing here, but kernels too old to let a held call go on refuse it. */
    int flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE, &program);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    return (int)listener;
}

static void close_all_but(unsigned kept, unsigned first, unsigned last)
{
    close_range(first, MIN(last, kept - 1), 0);
    close_range(MAX(first, kept + 1), last, 0);
}

bool supervisor_enter(const struct supervisor *supervisor)
{
    /* execve() will wait for igor. Should igor die first, copies of its descriptors would keep the
     * listener and the janitor's pipe open, and the wait would never end. */
    close_all_but(supervisor->ends[1], STDERR_FILENO + 1, AGENT_LIBRARY_FD - 1);
    close_all_but(supervisor->ends[1], AGENT_SHARED_FD + 1, ~0U);
    int listener = install(supervisor->spec.filter);
    if (listener < 0)
        return false;
    struct envelope envelope;
    memcpy(envelope_init(&envelope), &listener, sizeof listener);
    bool is_sent = syscall(SYS_sendmsg, supervisor->ends[1], &envelope.header, MSG_NOSIGNAL) > 0;
    /* Or, if no one received it, the process would wait for its own answer. */
    syscall(SYS_close, listener);
    return is_sent;
}

void supervisor_destroy(struct supervisor *supervisor)
{
    if (!supervisor)
        return;
    shutdown(supervisor->ends[1], SHUT_WR);
    pthread_join(supervisor->thread, NULL);
    release(supervisor);
}

bool supervisor_is_possible(const bytes_t *filter)
{
    pid_t pid = fork();
    if (!pid) {
        int status = install(filter) < 0;
        syscall(SYS_exit, status); /* the filter would hold exit_group() */
    }
    char byte;
    int status = -1;
    return pid > 0 && waitpid(pid, &status, 0) == pid && !status &&
           held_call_read(&(struct held_call){.pid = getpid()}, (uintptr_t)&status, &byte, 1);
}
