/* Runs the target's start-up once, and serves runs from where that ends: at the first system call
 * that concerns the input, or whose effect a fork would not inherit. */
#include "agent/resident.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { BY_DISPATCH = 2 /* an si_code */, SYSCALL_SIZE = 2 };

static __attribute__((used)) volatile char selector;
static __attribute__((used)) greg_t call_return;
static bool is_watching, reads_stdin, bars_resident;
static struct stat input;
static uint64_t open_count;

/* Makes the call that was held up, with the target's own registers and signal mask. */
__asm__(".text\n"
        ".globl go_on, go_on_end; .hidden go_on, go_on_end\n"
        "go_on: movb $1, selector(%rip); syscall; jmp *call_return(%rip)\n"
        "go_on_end:\n");
extern const char go_on[] __attribute__((visibility("hidden")));
extern const char go_on_end[] __attribute__((visibility("hidden")));

static bool is_other_fd(long fd)
{
    return (int)fd >= reads_stdin && (int)fd < PAGEMAP_FD;
}

/* Devices, and the files of /proc, which have no size, may read differently each time. */
static bool is_other_file(long folder, long path, long flags, bool is_read)
{
    static struct stat status;
    if (SYS(newfstatat, folder, path, &status, flags & AT_EMPTY_PATH))
        return true;
    return (status.st_dev != input.st_dev || status.st_ino != input.st_ino) &&
           (!is_read || S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size));
}

static bool reads_other_file(long folder, long path, long flags)
{
    open_count++;
    return !(flags & (O_ACCMODE | O_CREAT | O_TRUNC)) && is_other_file(folder, path, 0, true);
}

static bool is_inherited_memory(const struct call *call)
{
    const long *a = call->arguments;
    if (call->number == SYS_madvise)
        return a[2] == MADV_DONTNEED || a[2] == MADV_HUGEPAGE || a[2] == MADV_NOHUGEPAGE ||
               a[2] == MADV_DONTDUMP;
    return !(a[3] & MAP_SHARED && a[2] != PROT_READ) && (a[3] & MAP_ANONYMOUS || is_other_fd(a[4]));
}

static bool belongs_to_startup(const struct call *call)
{
    const long *a = call->arguments;
    switch (call->number) {
    case SYS_openat:
        return reads_other_file(a[0], a[1], a[2]);
    case SYS_newfstatat:
        return is_other_file(a[0], a[1], a[3], false);
    case SYS_statx:
        return a[1] && is_other_file(a[0], a[1], a[2], false);
    case SYS_read:
    case SYS_pread64:
    case SYS_lseek:
    case SYS_fstat:
    case SYS_close:
        return is_other_fd(a[0]);
    case SYS_write:
    case SYS_writev:
        return a[0] == STDOUT_FILENO || a[0] == STDERR_FILENO;
    case SYS_ioctl:
        return (uint32_t)a[1] == TCGETS || (uint32_t)a[1] == TIOCGWINSZ;
    case SYS_mmap:
    case SYS_madvise:
        return is_inherited_memory(call);
    case SYS_rt_sigaction:
        return (int)a[0] != SIGCHLD; /* the server needs it */
    case SYS_getrandom:
        return a[1] == sizeof(void *) && a[2] == GRND_NONBLOCK; /* glibc's malloc() */
    case SYS_clock_gettime:
        return (int)a[0] == CLOCK_MONOTONIC;
    case SYS_sendto:
        return a[0] == AGENT_SOCKET_FD;
    case SYS_prlimit64:
    case SYS_sigaltstack:
        bars_resident |= a[call->number == SYS_prlimit64 ? 2 : 0] != 0;
        return true;
    case SYS_brk:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_rt_sigreturn:
    case SYS_rt_sigprocmask:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_access:
    case SYS_readlink:
    case SYS_getcwd:
    case SYS_uname:
    case SYS_sysinfo:
    case SYS_sched_getaffinity:
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_getgid:
    case SYS_getegid:
        return true;
    default:
        return false;
    }
}

/* Returns in each run. The children share the offsets of the files that are still open. */
static void serve_runs(void)
{
    static long offsets[PAGEMAP_FD];
    int end = 0;
    for (int fd = STDERR_FILENO + 1; fd < PAGEMAP_FD; fd++)
        if ((offsets[fd] = SYS(lseek, fd, 0, SEEK_CUR)) >= 0)
            end = fd + 1;
    lanes_become_server();
    server_send(AGENT_ENDED, open_count, bars_resident);
    server_serve(true);
    for (int fd = STDERR_FILENO + 1; fd < end; fd++)
        if (offsets[fd] >= 0)
            SYS(lseek, fd, offsets[fd], SEEK_SET);
    start_open_stdin();
    lanes_map_ahead();
    patches_begin_run();
}

bool startup_serve_call(const siginfo_t *info, ucontext_t *context)
{
    if (!is_watching || info->si_code != BY_DISPATCH)
        return false;
    greg_t *registers = context->uc_mcontext.gregs;
    struct call call = call_from(info, context);
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    registers[REG_RAX] = call.number;
    if (belongs_to_startup(&call)) {
        call_return = registers[REG_RIP];
        registers[REG_RIP] = (greg_t)go_on;
        return true;
    }
    SYS(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
    is_watching = false;
    registers[REG_RIP] -= SYSCALL_SIZE;
    serve_runs();
    return true;
}

bool startup_is_running(void)
{
    return is_watching;
}

void startup_watch(const char *input_path, bool on_stdin)
{
    reads_stdin = on_stdin;
    is_watching = true;
    if (SYS(stat, input_path, &input) ||
        SYS(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, go_on, go_on_end - go_on,
            &selector))
        resident_give_up();
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}
