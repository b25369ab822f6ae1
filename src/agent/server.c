/* The fork server. It owns each child's process group, and ends it when the run ends, when igor
 * asks, or when igor has gone. */
#include "agent/orphans.h"
#include "agent/resident.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SLOW_RUN_MS = 20, MESSAGE_HEAD = offsetof(struct agent_message, path) };

static long server, child, resident; /* `server` is 0 once it has become the run itself */

static void end_child_group(void)
{
    if (child > 0) {
        UNSEEN(kill, -child, SIGKILL);
        UNSEEN(kill, child, SIGKILL);
    }
}

static void leave(void)
{
    end_child_group();
    end_children();
    UNSEEN(exit_group, EXIT_SUCCESS, 0);
}

void server_send(enum agent_message_type type, uint64_t a, uint64_t b)
{
    uint64_t head[] = {type, a, b};
    if (OWN(sendto, AGENT_SOCKET_FD, head, sizeof head, MSG_NOSIGNAL) < 0)
        leave();
}

int server_receive(struct agent_message *ret)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct iovec vector = {ret, sizeof *ret};
    struct msghdr header = {.msg_iov = &vector,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    long size;
    do
        size = SYS(recvmsg, AGENT_SOCKET_FD, &header, 0);
    while (size == -EINTR);
    if (size < MESSAGE_HEAD)
        leave();
    int fd = -1;
    if (header.msg_controllen)
        copy_bytes(&fd, CMSG_DATA((struct cmsghdr *)control), sizeof fd);
    return fd;
}

/* Leaves the child unreaped, so that its id cannot name another group yet. */
static bool child_has_ended(void)
{
    siginfo_t info;
    info.si_pid = 0;
    return SYS(waitid, P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static void watch_child(int signals)
{
    static struct agent_message message;
    struct pollfd waits[] = {{signals, POLLIN}, {AGENT_SOCKET_FD, POLLIN}};
    for (int patience = SLOW_RUN_MS;;) {
        if (!SYS(poll, waits, 2, patience)) {
            server_send(AGENT_SLOW, child, 0);
            patience = -1;
        }
        if (waits[1].revents) {
            server_receive(&message);
            end_child_group();
        }
        static struct signalfd_siginfo info;
        if (!waits[0].revents || SYS(read, signals, &info, sizeof info) < 0)
            continue;
        if (info.ssi_signo == SIGURG)
            server_send(AGENT_DRAIN, 0, 0);
        else if (child_has_ended())
            return;
    }
}

static bool is_resident(long pid)
{
    return pid == resident;
}

static void finish_run(void)
{
    static struct rusage usage;
    int status = 0;
    end_child_group();
    if (child > 0)
        SYS(wait4, child, &status, 0, &usage);
    child = 0;
    end_children_but(is_resident);
    server_send(AGENT_ENDED, status, usage.ru_maxrss);
}

/* Returns true in the process that is to run the target. */
static bool follow(const struct agent_message *message, int signals)
{
    if (message->type == AGENT_KILL) /* it came after its run had ended */
        return false;
    if (message->type == AGENT_DROP) {
        child = resident;
        resident = 0;
        finish_run();
        return false;
    }
    if (message->type == AGENT_RUN && message->a) {
        server = 0;
        return true;
    }
    child = fork();
    if (!child)
        return true;
    if (child < 0) {
        server_send(AGENT_NO_FORK, errno, 0);
    } else if (message->type == AGENT_KEEP) {
        resident = child;
        child = 0;
        server_send(AGENT_READY, 0, resident);
    } else {
        watch_child(signals);
        finish_run();
    }
    return false;
}

void server_serve(void)
{
    static struct agent_message message;
    uint64_t watched = 1UL << (SIGCHLD - 1) | 1UL << (SIGURG - 1), target_mask;
    SYS(rt_sigprocmask, SIG_BLOCK, &watched, &target_mask, sizeof watched);
    int signals = (int)SYS(signalfd4, -1, &watched, sizeof watched, SFD_NONBLOCK), socket;
    SYS(prctl, PR_SET_CHILD_SUBREAPER, 1);
    server = SYS(getpid);
    while (socket = server_receive(&message), !follow(&message, signals))
        if (socket >= 0)
            SYS(close, socket);
    SYS(close, signals);
    SYS(rt_sigprocmask, SIG_SETMASK, &target_mask, NULL, sizeof target_mask);
    if (!server) {
        SYS(prctl, PR_SET_CHILD_SUBREAPER, 0);
        SYS(fcntl, AGENT_SOCKET_FD, F_SETFD, FD_CLOEXEC);
        return;
    }
    SYS(setpgid, 0, 0);
    SYS(prctl, PR_SET_PDEATHSIG, SIGKILL);
    SYS(close, AGENT_SOCKET_FD);
    if (message.type == AGENT_KEEP) {
        SYS(dup2, socket, AGENT_SOCKET_FD);
        SYS(close, socket);
        resident_begin();
    }
}

void server_ask_for_drain(void)
{
    const uint64_t head[] = {AGENT_DRAIN, 0, 0};
    if (resident_is_running())
        server_send(AGENT_DRAIN, 0, 0);
    else if (server)
        UNSEEN(kill, server, SIGURG);
    else /* the target may have closed the socket, so igor also looks by itself */
        SYS(sendto, AGENT_SOCKET_FD, head, sizeof head, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool server_is_first_of_run(void)
{
    return server && SYS(getppid) == server;
}
