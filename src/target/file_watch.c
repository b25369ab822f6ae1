#include "target/file_watch.h"

#include "agent/protocol.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Since Linux 6.6: the two sides hand over on one processor, which is several times faster. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
enum { NOTIFY_SYNC_WAKE_UP = 1 };

enum { PAGE = 4096, NONE = -1 };

/* The numbers are positions among a call's arguments. A call with two paths has two rows. */
static const struct call {
    int number;
    enum file_use use;
    int folder, path, flags;
} calls[] = {
    {SYS_openat, USE_READ, 0, 1, 2},         {SYS_open, USE_READ, NONE, 0, 1},
    {SYS_openat2, USE_READ, 0, 1, 2},        {SYS_execve, USE_READ, NONE, 0, NONE},
    {SYS_execveat, USE_READ, 0, 1, NONE},    {SYS_newfstatat, USE_LOOK, 0, 1, 3},
    {SYS_statx, USE_LOOK, 0, 1, 2},          {SYS_stat, USE_LOOK, NONE, 0, NONE},
    {SYS_lstat, USE_LOOK, NONE, 0, NONE},    {SYS_access, USE_LOOK, NONE, 0, NONE},
    {SYS_faccessat, USE_LOOK, 0, 1, NONE},   {SYS_faccessat2, USE_LOOK, 0, 1, NONE},
    {SYS_creat, USE_WRITE, NONE, 0, NONE},   {SYS_truncate, USE_WRITE, NONE, 0, NONE},
    {SYS_mkdir, USE_WRITE, NONE, 0, NONE},   {SYS_mkdirat, USE_WRITE, 0, 1, NONE},
    {SYS_mknod, USE_WRITE, NONE, 0, NONE},   {SYS_mknodat, USE_WRITE, 0, 1, NONE},
    {SYS_unlink, USE_WRITE, NONE, 0, NONE},  {SYS_unlinkat, USE_WRITE, 0, 1, NONE},
    {SYS_link, USE_WRITE, NONE, 1, NONE},    {SYS_linkat, USE_WRITE, 2, 3, NONE},
    {SYS_symlink, USE_WRITE, NONE, 1, NONE}, {SYS_symlinkat, USE_WRITE, 1, 2, NONE},
    {SYS_rename, USE_WRITE, NONE, 0, NONE},  {SYS_rename, USE_WRITE, NONE, 1, NONE},
    {SYS_renameat, USE_WRITE, 0, 1, NONE},   {SYS_renameat, USE_WRITE, 2, 3, NONE},
    {SYS_renameat2, USE_WRITE, 0, 1, NONE},  {SYS_renameat2, USE_WRITE, 2, 3, NONE},
    {SYS_rmdir, USE_WRITE, NONE, 0, NONE},
};

struct file_watch {
    struct used_files *files;
    VEC(struct sock_filter) filter;
    int ends[2]; /* the process sends the filter's listener from the second to the first */
    pthread_t thread;
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

#define LOAD_ARGUMENT(index) \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, \
             offsetof(struct seccomp_data, args) + (index) * sizeof(uint64_t))

static void add_rule(struct file_watch *watch, const struct call *call, bool has_agent)
{
    size_t first = watch->filter.count;
    vec_push(&watch->filter, BPF_JUMP(BPF_JMP | BPF_JEQ, call->number, 0, 0));
    /* With AT_EMPTY_PATH it is an fstat(), of a file that was seen when it was opened. */
    const struct sock_filter pass_fstat[] = {LOAD_ARGUMENT(call->flags),
                                             BPF_JUMP(BPF_JMP | BPF_JSET, AT_EMPTY_PATH, 0, 1),
                                             RETURN(SECCOMP_RET_ALLOW)};
    if (call->use == USE_LOOK && call->flags != NONE)
        vec_append(&watch->filter, pass_fstat, COUNT_OF(pass_fstat));
    const struct sock_filter pass_input[] = {
        LOAD_ARGUMENT(call->path), BPF_STMT(BPF_ALU | BPF_AND, AGENT_INPUT_MASK),
        BPF_JUMP(BPF_JMP | BPF_JEQ, AGENT_INPUT_ADDRESS, 0, 1), RETURN(SECCOMP_RET_ALLOW)};
    if (has_agent && call->use != USE_WRITE)
        vec_append(&watch->filter, pass_input, COUNT_OF(pass_input));
    vec_push(&watch->filter, RETURN(SECCOMP_RET_USER_NOTIF));
    watch->filter.items[first].jf = watch->filter.count - first - 1;
}

static void build_filter(struct file_watch *watch, bool has_agent)
{
    const struct sock_filter head[] = {LOAD(arch),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ, AUDIT_ARCH_X86_64, 1, 0),
                                       RETURN(SECCOMP_RET_ALLOW), LOAD(nr)};
    vec_append(&watch->filter, head, COUNT_OF(head));
    /* The agent opens its files with SYS_open, in every run. glibc never does. */
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++)
        if (!has_agent || call->number != SYS_open)
            add_rule(watch, call, has_agent);
    vec_push(&watch->filter, RETURN(SECCOMP_RET_ALLOW));
}

static bool read_memory(pid_t pid, uint64_t address, void *ret, size_t size)
{
    return process_vm_readv(pid, &(struct iovec){ret, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* A page at a time, since the next may not be mapped. */
static bool read_path(pid_t pid, uint64_t address, char ret[PATH_MAX])
{
    for (size_t got = 0, size; got < PATH_MAX; got += size) {
        size = MIN(PAGE - (address + got) % PAGE, PATH_MAX - got);
        if (!read_memory(pid, address + got, ret + got, size))
            return false;
        if (memchr(ret + got, '\0', size))
            return *ret;
    }
    return false;
}

static enum file_use use_of(const struct call *call, const struct seccomp_notif *event)
{
    if (call->use != USE_READ || call->flags == NONE)
        return call->use;
    uint64_t flags = event->data.args[call->flags];
    if (call->number == SYS_openat2)
        read_memory((pid_t)event->pid, flags, &flags, sizeof flags);
    return flags & (O_ACCMODE | O_CREAT | O_TRUNC) ? USE_WRITE
           : flags & O_PATH                        ? USE_LOOK
                                                   : USE_READ;
}

static void note_call(struct used_files *files, const struct call *call,
                      const struct seccomp_notif *event)
{
    char path[PATH_MAX], folder[PATH_MAX];
    errno = 0;
    if (!read_path((pid_t)event->pid, event->data.args[call->path], path)) {
        if (errno == EPERM || errno == ENOSYS)
            used_files_note_unseen(files);
        return;
    }
    ssize_t length = 0;
    if (*path != '/') {
        int fd = call->folder == NONE ? AT_FDCWD : (int)event->data.args[call->folder];
        AUTO_FREE char *link = fd == AT_FDCWD ? xformat("/proc/%u/cwd", event->pid)
                                              : xformat("/proc/%u/fd/%d", event->pid, fd);
        length = readlink(link, folder, sizeof folder);
        if (length <= 0 || *folder != '/')
            return;
    }
    AUTO_FREE char *full = xformat("%.*s/%s", (int)length, folder, path);
    used_files_note(files, full, use_of(call, event));
}

static void answer(struct used_files *files, int listener)
{
    struct seccomp_notif event = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &event)) /* the caller has been killed */
        return;
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++)
        if (call->number == event.data.nr)
            note_call(files, call, &event);
    struct seccomp_notif_resp reply = {event.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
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

static void *keep_watch(void *context)
{
    const struct file_watch *watch = context;
    struct envelope envelope;
    const void *carried = envelope_init(&envelope);
    ssize_t size;
    do
        size = recvmsg(watch->ends[0], &envelope.header, MSG_CMSG_CLOEXEC);
    while (size < 0 && errno == EINTR);
    if (size <= 0 || !envelope.header.msg_controllen) {
        used_files_note_unseen(watch->files);
        return NULL;
    }
    AUTO_CLOSE int listener;
    memcpy(&listener, carried, sizeof listener);
    ioctl(listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
    for (;;) {
        struct pollfd waits[] = {{listener, POLLIN}, {watch->ends[0], POLLIN}};
        poll(waits, COUNT_OF(waits), -1);
        if (waits[1].revents || waits[0].revents & POLLHUP)
            return NULL;
        if (waits[0].revents & POLLIN)
            answer(watch->files, listener);
    }
}

static void release(struct file_watch *watch)
{
    file_close(&watch->ends[0]);
    file_close(&watch->ends[1]);
    vec_free(&watch->filter);
    free(watch);
}

struct error *file_watch_create(struct used_files *files, bool has_agent, struct file_watch **ret)
{
    struct file_watch *watch = xcalloc(1, sizeof *watch);
    *watch = (struct file_watch){files, .ends = {-1, -1}};
    build_filter(watch, has_agent);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, watch->ends) ||
        (errno = pthread_create(&watch->thread, NULL, keep_watch, watch))) {
        struct error *error = error_os("cannot watch the files that the target uses");
        release(watch);
        return error;
    }
    *ret = watch;
    return NULL;
}

static void close_all_but(unsigned kept, unsigned first, unsigned last)
{
    close_range(first, MIN(last, kept - 1), 0);
    close_range(MAX(first, kept + 1), last, 0);
}

void file_watch_enter(const struct file_watch *watch)
{
    struct sock_fprog program = {watch->filter.count, watch->filter.items};
    /* execve() will wait for igor. Should igor die first, copies of its descriptors would keep the
     * listener and the janitor's pipe open, and the wait would never end. */
    close_all_but(watch->ends[1], STDERR_FILENO + 1, AGENT_LIBRARY_FD - 1);
    close_all_but(watch->ends[1], AGENT_SHARED_FD + 1, ~0U);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* TSYNC_ESRCH does nothing here, but kernels too old to let a held call go on refuse it. */
    int flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (listener < 0)
        return;
    struct envelope envelope;
    memcpy(envelope_init(&envelope), &listener, sizeof listener);
    syscall(SYS_sendmsg, watch->ends[1], &envelope.header, MSG_NOSIGNAL);
    /* Or, if no one received it, the process would wait for its own answer. */
    syscall(SYS_close, listener);
}

void file_watch_destroy(struct file_watch *watch)
{
    if (!watch)
        return;
    shutdown(watch->ends[1], SHUT_WR);
    pthread_join(watch->thread, NULL);
    release(watch);
}
