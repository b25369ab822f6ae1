#include "run/origin.h"

#include "base/file.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    MESSAGE_HEAD = offsetof(struct agent_message, path),
    ANSWER_MS = 10000,
    RESIDENT_COST = 8, /* of starting one, in forks */
    MOST_FORKS_DUE = 1024,
};

bool channel_send(int socket, enum agent_message_type type, uint64_t a)
{
    uint64_t head[] = {type, a, 0};
    return send(socket, head, sizeof head, MSG_NOSIGNAL) > 0;
}

bool channel_receive(int socket, struct agent_message *ret)
{
    return recv(socket, ret, MESSAGE_HEAD, 0) == MESSAGE_HEAD;
}

bool channel_send_all(int socket, const struct agent_message *message, int fd)
{
    struct iovec vector = {(void *)message, MESSAGE_HEAD + strlen(message->path) + 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr header = {.msg_iov = &vector, .msg_iovlen = 1};
    if (fd >= 0) {
        header.msg_control = control;
        header.msg_controllen = sizeof control;
        struct cmsghdr *rights = (struct cmsghdr *)control;
        *rights = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    return sendmsg(socket, &header, MSG_NOSIGNAL) > 0;
}

static struct error *await_answer(const struct origin *origin, struct agent_message *ret)
{
    int ready;
    do
        ready = poll(&(struct pollfd){origin->socket, POLLIN}, 1, ANSWER_MS);
    while (ready < 0 && errno == EINTR);
    if (ready <= 0 || !channel_receive(origin->socket, ret))
        return error_create("the fork server died");
    errno = (int)ret->a;
    return ret->type == AGENT_NO_FORK ? error_os("cannot fork the target") : NULL;
}

static struct error *start_resident(struct origin *origin)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return error_os("cannot create a socket pair");
    AUTO_CLOSE int theirs = ends[1];
    struct agent_message message = {AGENT_KEEP};
    channel_send_all(origin->socket, &message, theirs);
    struct error *error = await_answer(origin, &message);
    if (error)
        file_close(&ends[0]);
    else
        origin->resident = (struct resident){(pid_t)message.b, ends[0]};
    return error;
}

struct error *origin_plan(struct origin *origin)
{
    origin->resident_runs++;
    if (origin->resident.pid || origin->forks++ < (origin->forks_due ?: RESIDENT_COST / 2))
        return NULL;
    origin->resident_runs = 0;
    return start_resident(origin);
}

/* The wait doubles for as long as residents end before they have paid. */
struct error *origin_drop_resident(struct origin *origin, struct agent_message *ret)
{
    origin->forks = 0;
    origin->forks_due = origin->resident_runs >= RESIDENT_COST
                            ? 1
                            : MIN(2 * origin->forks_due + RESIDENT_COST, MOST_FORKS_DUE);
    channel_send(origin->socket, AGENT_DROP, 0);
    struct error *error = await_answer(origin, ret);
    file_close(&origin->resident.socket);
    origin->resident.pid = 0;
    return error;
}

void origin_close(struct origin *origin)
{
    if (origin->resident.pid)
        file_close(&origin->resident.socket);
    file_close(&origin->socket);
    *origin = (struct origin){-1};
}
