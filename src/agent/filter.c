#include "agent/resident.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>

/* The filter knows it by the address that follows its instruction. */
__asm__(".text\n"
        ".globl own_call, own_call_made; .hidden own_call, own_call_made\n"
        "own_call: .cfi_startproc\n"
        "mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx\n"
        "mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9\n"
        "syscall\n"
        "own_call_made: ret; .cfi_endproc\n");
extern const char own_call_made[] __attribute__((visibility("hidden")));

/* What these do ends with the run's descriptors and signal mask, or outlasts a fork as well. */
static const uint16_t harmless[] = {
    SYS_rt_sigreturn,
    SYS_rt_sigprocmask,
    SYS_futex,
    SYS_openat,
    SYS_open,
    SYS_newfstatat,
    SYS_statx,
    SYS_stat,
    SYS_lstat,
    SYS_access,
    SYS_faccessat,
    SYS_faccessat2,
    SYS_readlink,
    SYS_readlinkat,
    SYS_getcwd,
    SYS_statfs,
    SYS_creat,
    SYS_unlink,
    SYS_unlinkat,
    SYS_mkdir,
    SYS_rmdir,
    SYS_rename,
    SYS_chmod,
    SYS_utimensat,
    SYS_getpid,
    SYS_gettid,
    SYS_getuid,
    SYS_geteuid,
    SYS_getgid,
    SYS_getegid,
    SYS_getrandom,
    SYS_uname,
    SYS_sysinfo,
    SYS_getrlimit,
    SYS_sched_getaffinity,
    SYS_sched_yield,
    SYS_gettimeofday,
    SYS_time,
    SYS_clock_getres,
    SYS_clock_nanosleep,
    SYS_nanosleep,
    SYS_pause,
    SYS_poll,
    SYS_pipe,
    SYS_pipe2,
    SYS_getppid,
    SYS_rt_sigpending,
    SYS_rt_sigsuspend,
};

/* The same, for any descriptor but the resident's own. */
static const uint16_t on_descriptor[] = {
    SYS_read,  SYS_write, SYS_lseek,     SYS_pread64,    SYS_pwrite64,  SYS_readv,   SYS_writev,
    SYS_fstat, SYS_dup,   SYS_ftruncate, SYS_getdents64, SYS_fadvise64, SYS_fstatfs, SYS_fsync,
};

/* Lets a call pass if its argument lies from `low` to `high`, counting on past the largest. */
struct rule {
    uint32_t number, argument, low, high;
};

struct filter {
    struct sock_filter items[512];
    uint16_t count;
};

#define LOAD(offset) ((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset))
#define FIELD(name) offsetof(struct seccomp_data, name)
#define SKIP_UNLESS(value, count) ((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, value, 0, count))
#define RETURN(action) ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define ADD(filter, ...) \
    do { \
        const struct sock_filter added[] = {__VA_ARGS__}; \
        copy_bytes((filter)->items + (filter)->count, added, sizeof added); \
        (filter)->count += COUNT_OF(added); \
    } while (0)

static void add_rule(struct filter *filter, struct rule rule)
{
    ADD(filter, SKIP_UNLESS(rule.number, 5), LOAD(FIELD(args) + rule.argument * sizeof(uint64_t)),
        BPF_STMT(BPF_ALU | BPF_SUB, rule.low),
        BPF_JUMP(BPF_JMP | BPF_JGT, rule.high - rule.low, 1, 0), RETURN(ALLOW), LOAD(FIELD(nr)));
}

bool filter_install(int first_new_fd)
{
    uint32_t self = OWN(getpid);
    const struct rule rules[] = {
        {SYS_sigaltstack, 0, 0, 0},
        {SYS_close, 0, first_new_fd, PAGEMAP_FD - 1},
        {SYS_ioctl, 1, TCGETS, TCGETS},
        {SYS_ioctl, 1, TIOCGWINSZ, TIOCGWINSZ},
        {SYS_fcntl, 1, F_GETFL, F_GETFL},
        {SYS_rt_sigaction, 1, 0, 0},
        {SYS_prlimit64, 2, 0, 0},
        {SYS_tgkill, 0, self, self},
        {SYS_kill, 0, self, self},
        /* Not the clocks of processor time, which would go on from run to run. */
        {SYS_clock_gettime, 0, CLOCK_REALTIME, CLOCK_MONOTONIC},
        {SYS_clock_gettime, 0, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME},
    };
    struct filter filter;
    filter.count = 0;
    ADD(&filter, LOAD(FIELD(arch)), BPF_JUMP(BPF_JMP | BPF_JEQ, AUDIT_ARCH_X86_64, 1, 0),
        RETURN(KILL_PROCESS), LOAD(FIELD(instruction_pointer)),
        SKIP_UNLESS((uint32_t)(uint64_t)own_call_made, 3),
        LOAD(FIELD(instruction_pointer) + sizeof(uint32_t)),
        SKIP_UNLESS((uint64_t)own_call_made >> 32, 1), RETURN(ALLOW), LOAD(FIELD(nr)));
    for (size_t i = 0; i < COUNT_OF(on_descriptor); i++)
        add_rule(&filter, (struct rule){on_descriptor[i], 0, LAST_OWN_FD + 1, PAGEMAP_FD - 1});
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        add_rule(&filter, rules[i]);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        ADD(&filter, SKIP_UNLESS(harmless[i], 1), RETURN(ALLOW));
    ADD(&filter, RETURN(TRAP));
    struct sock_fprog program = {filter.count, filter.items};
    return !OWN(prctl, PR_SET_NO_NEW_PRIVS, 1) &&
           !OWN(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}
