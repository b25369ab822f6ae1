#include "target/syscalls.h"

#include "agent/protocol.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define STAT sizeof(struct stat)
#define TIMES (2 * sizeof(struct timespec))

/* The names that end in 32 or 64, but for prlimit64, are those of 32-bit processes. */
static const struct syscall syscalls[] = {
    {"stat", SYSCALL_LOOK, {{0, 1}}, .subject = 2, .size = STAT},
    {"stat64", SYSCALL_LOOK, {{0, 1}}},
    {"lstat", SYSCALL_LOOK, {{0, 1}}, .keeps_link = true, .subject = 2, .size = STAT},
    {"lstat64", SYSCALL_LOOK, {{0, 1}}, .keeps_link = true},
    {"newfstatat", SYSCALL_LOOK, {{1, 2}}, .flags = 4, .subject = 3, .size = STAT},
    {"fstatat64", SYSCALL_LOOK, {{1, 2}}, .flags = 4},
    {"statx", SYSCALL_LOOK, {{1, 2}}, .flags = 3, .subject = 5, .size = sizeof(struct statx)},
    {"statfs", SYSCALL_LOOK, {{0, 1}}, .subject = 2, .size = sizeof(struct statfs)},
    {"access", SYSCALL_LOOK, {{0, 1}}},
    {"faccessat", SYSCALL_LOOK, {{1, 2}}},
    {"faccessat2", SYSCALL_LOOK, {{1, 2}}, .flags = 4},
    {"readlink", SYSCALL_LOOK, {{0, 1}}, .keeps_link = true, .subject = 2},
    {"readlinkat", SYSCALL_LOOK, {{1, 2}}, .keeps_link = true, .subject = 3},
    {"execve", SYSCALL_ENTER, {{0, 1}}},
    {"execveat", SYSCALL_ENTER, {{1, 2}}, .flags = 5},
    {"chdir", SYSCALL_ENTER, {{0, 1}}},
    {"open", SYSCALL_OPEN, {{0, 1}}, .flags = 2},
    {"openat", SYSCALL_OPEN, {{1, 2}}, .flags = 3},
    {"creat", SYSCALL_OPEN, {{0, 1}}},
    {"mkdir", SYSCALL_CREATE, {{0, 1}}, .keeps_link = true},
    {"mkdirat", SYSCALL_CREATE, {{1, 2}}, .keeps_link = true},
    {"mknod", SYSCALL_CREATE, {{0, 1}}, .keeps_link = true},
    {"mknodat", SYSCALL_CREATE, {{1, 2}}, .keeps_link = true},
    {"symlink", SYSCALL_CREATE, {{0, 2}}, .keeps_link = true, .subject = 1},
    {"symlinkat", SYSCALL_CREATE, {{2, 3}}, .keeps_link = true, .subject = 1},
    {"truncate", SYSCALL_CHANGE, {{0, 1}}},
    {"truncate64", SYSCALL_CHANGE, {{0, 1}}},
    {"chmod", SYSCALL_CHANGE, {{0, 1}}},
    {"fchmod", SYSCALL_CHANGE, {{1, 0}}},
    {"fchmodat", SYSCALL_CHANGE, {{1, 2}}},
    {"chown", SYSCALL_CHANGE, {{0, 1}}},
    {"chown32", SYSCALL_CHANGE, {{0, 1}}},
    {"lchown", SYSCALL_CHANGE, {{0, 1}}, .keeps_link = true},
    {"lchown32", SYSCALL_CHANGE, {{0, 1}}, .keeps_link = true},
    {"fchown", SYSCALL_CHANGE, {{1, 0}}},
    {"fchown32", SYSCALL_CHANGE, {{1, 0}}},
    {"fchownat", SYSCALL_CHANGE, {{1, 2}}, .flags = 5},
    {"utime", SYSCALL_CHANGE, {{0, 1}}, .subject = 2, .size = 2 * sizeof(time_t)},
    {"utimes", SYSCALL_CHANGE, {{0, 1}}, .subject = 2, .size = TIMES},
    {"futimesat", SYSCALL_CHANGE, {{1, 2}}, .subject = 3, .size = TIMES},
    {"utimensat", SYSCALL_CHANGE, {{1, 2}}, .flags = 4, .subject = 3, .size = TIMES},
    {"utimensat_time64", SYSCALL_CHANGE, {{1, 2}}, .flags = 4},
    {"unlink", SYSCALL_REMOVE, {{0, 1}}, .keeps_link = true},
    {"unlinkat", SYSCALL_REMOVE, {{1, 2}}, .keeps_link = true},
    {"rmdir", SYSCALL_REMOVE, {{0, 1}}, .keeps_link = true},
    {"rename", SYSCALL_RENAME, {{0, 1}, {0, 2}}, .keeps_link = true},
    {"renameat", SYSCALL_RENAME, {{1, 2}, {3, 4}}, .keeps_link = true},
    {"renameat2", SYSCALL_RENAME, {{1, 2}, {3, 4}}, .keeps_link = true},
    {"link", SYSCALL_LINK, {{0, 1}, {0, 2}}, .keeps_link = true},
    {"linkat", SYSCALL_LINK, {{1, 2}, {3, 4}}, .flags = 5, .keeps_link = true},
    {"kill", SYSCALL_PROCESS, .subject = 1},
    {"tkill", SYSCALL_PROCESS, .subject = 1},
    {"tgkill", SYSCALL_PROCESS, .subject = 2},
    {"rt_sigqueueinfo", SYSCALL_PROCESS, .subject = 1},
    {"rt_tgsigqueueinfo", SYSCALL_PROCESS, .subject = 2},
    {"pidfd_open", SYSCALL_PROCESS, .subject = 1},
    {"prlimit64", SYSCALL_PROCESS, .subject = 1},
    {"setpriority", SYSCALL_PROCESS, .subject = 2},
    {"process_vm_writev", SYSCALL_PROCESS, .subject = 1},
    {"ptrace", SYSCALL_PROCESS, .subject = 2},
    {"fcntl", SYSCALL_PROCESS, .subject = 3},
    {"socket", SYSCALL_SOCKET},
    {"socketcall", SYSCALL_SOCKET},
    {"connect", SYSCALL_CONNECT, .subject = 2},
    {"bind", SYSCALL_BIND, .subject = 2},
    {"rt_sigaction", SYSCALL_SIGACTION, .subject = 2},
    {"exit_group", SYSCALL_EXIT},
};

/* Callers of these have another way, which the table covers. */
static const char *const absent[] = {"openat2", "io_uring_setup", "pidfd_send_signal", NULL};
static const char *const unsupported[] = {
    "setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr", NULL};
/* These change the machine, most of them only for root; or they change what a path means. */
/* clang-format off */
static const char *const forbidden[] = {
    "acct", "add_key", "adjtimex", "bpf", "chroot", "clock_adjtime", "clock_settime",
    "delete_module", "finit_module", "fsopen", "fspick", "init_module", "ioperm", "iopl",
    "kexec_file_load", "kexec_load", "keyctl", "mount", "mount_setattr", "move_mount", "mq_open",
    "mq_unlink", "msgctl", "msgget", "open_by_handle_at", "open_tree", "pivot_root", "quotactl",
    "reboot", "semctl", "semget", "setdomainname", "sethostname", "setns", "settimeofday", "shmctl",
    "shmget", "swapoff", "swapon", "syslog", "umount2", "vhangup", NULL};
/* clang-format on */

/* Calls that are newer than the table may name files too, as fchmodat2 does. */
enum { FIRST_UNKNOWN = 451, LAST_UNKNOWN = 511, MAX_NUMBER = 512 };

static const uint32_t architectures[] = {SCMP_ARCH_X86_64, SCMP_ARCH_X86};
static const struct syscall *by_number[COUNT_OF(architectures)][MAX_NUMBER];

static void number_syscalls(void)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        for (int number = 0; number < MAX_NUMBER; number++) {
            AUTO_FREE char *name = seccomp_syscall_resolve_num_arch(architectures[i], number);
            for (size_t row = 0; name && row < COUNT_OF(syscalls); row++)
                if (!strcmp(syscalls[row].name, name))
                    by_number[i][number] = &syscalls[row];
        }
}

const struct syscall *syscalls_find(uint32_t architecture, int number)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, number_syscalls);
    return number >= 0 && number < MAX_NUMBER ? by_number[architecture != architectures[0]][number]
                                              : NULL;
}

/* An argument that is an int may have anything in its upper half. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)

static int hold_if(scmp_filter_ctx filter, const char *name, struct scmp_arg_cmp condition)
{
    return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, seccomp_syscall_resolve_name(name), 1,
                            condition);
}

static int hold(scmp_filter_ctx filter, const struct syscall *call)
{
    const char *name = call->name;
    /* With AT_EMPTY_PATH it is an fstat(), of a file that was seen when it was opened. */
    if (call->kind == SYSCALL_LOOK && call->flags)
        return hold_if(filter, name,
                       SCMP_CMP(call->flags - 1, SCMP_CMP_MASKED_EQ, AT_EMPTY_PATH, 0));
    if (!strcmp(name, "ptrace"))
        return hold_if(filter, name, INT_IS(0, PTRACE_ATTACH))
                   ?: hold_if(filter, name, INT_IS(0, PTRACE_SEIZE));
    if (!strcmp(name, "fcntl"))
        return hold_if(filter, name, INT_IS(1, F_SETOWN));
    if (!strcmp(name, "prlimit64") || call->kind == SYSCALL_SIGACTION)
        return hold_if(filter, name, SCMP_CMP(call->subject - 1, SCMP_CMP_NE, 0));
    if (call->kind >= SYSCALL_SOCKET && call->kind <= SYSCALL_BIND)
        return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, seccomp_syscall_resolve_name(name), 0);
    return hold_if(filter, name, SCMP_A5(SCMP_CMP_NE, AGENT_OWN_CALL));
}

static int refuse_all(scmp_filter_ctx filter, const char *const *names, int error)
{
    int result = 0;
    for (; *names && !result; names++)
        result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(error),
                                  seccomp_syscall_resolve_name(*names), 0);
    return result;
}

static int add_refusals(scmp_filter_ctx filter)
{
    static const unsigned long requests[] = {FS_IOC_SETFLAGS, FS_IOC32_SETFLAGS, FS_IOC_FSSETXATTR,
                                             FS_IOC_SETVERSION, TIOCSTI};
    int result = refuse_all(filter, unsupported, ENOTSUP) ?: refuse_all(filter, forbidden, EPERM);
    for (size_t i = 0; i < COUNT_OF(requests) && !result; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
                                  INT_IS(1, requests[i]));
    return result
               ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(fcntl), 1,
                                   INT_IS(1, F_SETOWN_EX));
}

static int add_rules(scmp_filter_ctx filter, struct filter_options options)
{
    int result = 0;
    /* libseccomp translates numbers by their names, so these come before the second architecture.
     */
    for (int number = FIRST_UNKNOWN; options.confines && number <= LAST_UNKNOWN; number++)
        result = result ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), number, 0);
    result = result ?: seccomp_arch_add(filter, SCMP_ARCH_X86);
    for (const struct syscall *call = syscalls; call < syscalls + COUNT_OF(syscalls); call++) {
        bool is_wanted = call->kind == SYSCALL_SIGACTION
                             ? options.holds_sigaction
                             : options.confines || call->paths->folder || call->paths->path ||
                                   call->kind == SYSCALL_EXIT;
        if (is_wanted)
            result = result ?: hold(filter, call);
    }
    result = result ?: refuse_all(filter, absent, ENOSYS);
    return result ?: options.confines ? add_refusals(filter) : 0;
}

struct error *syscalls_build_filter(struct filter_options options, bytes_t *ret)
{
    /* Or it would ask the kernel, which may forbid the question. The filter is tried later. */
    enum { API_WITH_NOTIFY = 6, BINARY_TREE = 2 };
    seccomp_api_set(API_WITH_NOTIFY);
    AUTO_CLOSE int fd = memfd_create("igor-filter", MFD_CLOEXEC);
    if (fd < 0)
        return error_os("cannot build a seccomp filter");
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    errno = -(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE)
                  ?: add_rules(filter, options)
                     ?: seccomp_export_bpf(filter, fd));
    struct error *error = errno ? error_os("cannot build a seccomp filter") : NULL;
    seccomp_release(filter);
    AUTO_FREE char *path = xformat("/proc/self/fd/%d", fd);
    return error ?: file_read(path, SIZE_MAX, ret);
}
