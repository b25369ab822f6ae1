#include "base/file.h"
#include "base/text.h"
#include "target/held_call.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static pid_t parent_of(pid_t pid)
{
    AUTO_FREE char *path = xformat("/proc/%d/stat", pid);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    char line[512];
    /* "12 (any name) S 11 ..." */
    const char *end = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    return end ? (pid_t)strtol(end + strlen(") S"), NULL, 10) : 0;
}

static bool descends_from(pid_t pid, pid_t leader)
{
    while (pid > 1 && pid != leader)
        pid = parent_of(pid);
    return pid == leader;
}

/* A negative number is a process group, and -1 is every process. */
static struct answer act_on_process(const struct held_call *call, pid_t leader)
{
    pid_t subject = (pid_t)call->arguments[call->syscall->subject];
    if (!strcmp(call->syscall->name, "setpriority") && call->arguments[1] != PRIO_PROCESS)
        return FAIL_WITH(EPERM);
    if (subject == -1 || subject == INT_MIN)
        return FAIL_WITH(EPERM);
    pid_t pid = subject ? abs(subject) : call->pid, session = getsid(pid);
    if (session < 0)
        return FAIL_WITH(ESRCH);
    bool is_own = session == leader || descends_from(pid, leader) ||
                  (session == getsid(call->pid) && session != getsid(0));
    return is_own ? GO_ON : FAIL_WITH(EPERM);
}

/* A datagram needs no connect(), so its socket is the place to stop it. libc opens local ones for
 * its log and for the list of interfaces, and does without. */
static struct answer make_socket(const struct held_call *call)
{
    int domain = (int)call->arguments[1],
        type = (int)call->arguments[2] & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
    bool is_direct = !strcmp(call->syscall->name, "socket");
    if (is_direct && domain == AF_UNIX && type != SOCK_DGRAM)
        return GO_ON;
    if (!is_direct || (domain != AF_UNIX && domain != AF_NETLINK))
        sandbox_note(call->sandbox, OBSTACLE_REFUSAL, "use the network");
    return FAIL_WITH(EACCES);
}

static struct answer use_address(const struct held_call *call)
{
    /* libc asks these services for names, and reads its own files if they are not there. */
    static const char *const optional[] = {"/run/nscd/", "/var/run/nscd/", "/run/systemd/", NULL};
    struct {
        struct sockaddr_un un;
        char end;
    } address = {0};
    size_t size = MIN((uint32_t)call->arguments[3], sizeof address.un);
    if (!held_call_read(call, call->arguments[2], &address, size))
        return FAIL_WITH(EFAULT);
    const char *name = address.un.sun_path;
    AUTO_FREE char *path = *name == '/' ? xstrdup(name) : xformat("/proc/self/cwd/%s", name);
    AUTO_FREE struct overlay_file *file = xcalloc(1, sizeof *file);
    bool binds = call->syscall->kind == SYSCALL_BIND;
    int failure = *name ? overlay_find(&call->sandbox->overlay, call->pid, path, !binds, file) : 0;
    if (failure || (*name && !binds && !file->mode))
        return FAIL_WITH(failure ?: ENOENT);
    if (file->layer == LAYER_SCRATCH && !file->is_diverted)
        return GO_ON;
    if (!text_starts_any(name, optional))
        sandbox_note(call->sandbox, OBSTACLE_REFUSAL, "use the socket %s%s", *name ? "" : "@",
                     name + !*name);
    return FAIL_WITH(EACCES);
}

struct answer outward_calls_answer(const struct held_call *call, pid_t leader)
{
    switch (call->syscall->kind) {
    case SYSCALL_PROCESS:
        return act_on_process(call, leader);
    case SYSCALL_SOCKET:
        return make_socket(call);
    default:
        return use_address(call);
    }
}
