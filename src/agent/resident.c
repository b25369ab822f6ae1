/* The resident's loop, and its registers, descriptors and signals. */
#include "agent/resident.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 128 << 10, MAX_FDS = 32, SIGNAL_COUNT = 64, BY_SECCOMP = 1 /* an si_code */ };
#define ASIDE_DISTANCE (256UL << 30) /* so far that the target's mappings fall where they would */

struct kernel_action {
    uint64_t handler, flags, restorer, mask;
};

static struct {
    _Alignas(16) char stack[STACK_SIZE], vectors[512];
    void *start[5]; /* for __builtin_longjmp() */
    size_t allocated;
    struct rusage usage;
    long faults;
    int status, fd_count;
    long fd_flags[MAX_FDS];
    uint64_t mask, changed_fds, changed_actions, self_resetting_actions; /* sets of bits */
    struct kernel_action actions[SIGNAL_COUNT];
} * state;

void resident_give_up(void)
{
    for (;;)
        OWN(exit_group, EXIT_FAILURE, 0, 0, 0, 0, AGENT_OWN_CALL);
}

bool resident_is_running(void)
{
    return state;
}

long resident_count_faults(void)
{
    OWN(getrusage, RUSAGE_THREAD, &state->usage);
    return state->usage.ru_minflt + state->usage.ru_majflt;
}

void *resident_allocate(size_t size)
{
    char *memory = (char *)state + ((state->allocated + AGENT_PAGE - 1) & -AGENT_PAGE);
    state->allocated = memory + size - (char *)state;
    if (state->allocated > AGENT_RESIDENT_MEMORY)
        resident_give_up();
    return memory;
}

/* Offsets need no care: a fork shares them too. */
static void save_descriptors(void)
{
    for (int fd = 0; fd < PAGEMAP_FD; fd++) {
        long flags = OWN(fcntl, fd, F_GETFD);
        if (flags < 0)
            continue;
        if (fd != state->fd_count || fd == MAX_FDS || OWN(dup2, fd, FIRST_COPY_FD + fd) < 0)
            resident_give_up();
        state->fd_flags[state->fd_count++] = flags & FD_CLOEXEC ? O_CLOEXEC : 0;
    }
}

static void restore_descriptors(void)
{
    if (OWN(close_range, state->fd_count, PAGEMAP_FD - 1, 0) ||
        OWN(close_range, FIRST_COPY_FD + state->fd_count, ~0U, 0))
        resident_give_up();
    for (; state->changed_fds; state->changed_fds &= state->changed_fds - 1) {
        int fd = __builtin_ctzl(state->changed_fds);
        if (OWN(dup3, FIRST_COPY_FD + fd, fd, state->fd_flags[fd]) < 0)
            resident_give_up();
    }
}

static void note_descriptor(int fd)
{
    if (fd >= PAGEMAP_FD && fd <= LAST_OWN_FD)
        resident_give_up();
    if (fd >= 0 && fd < state->fd_count)
        state->changed_fds |= 1UL << fd;
}

static void save_actions(void)
{
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        OWN(rt_sigaction, i + 1, NULL, &state->actions[i], sizeof state->mask);
        if (state->actions[i].flags & SA_RESETHAND)
            state->self_resetting_actions |= 1UL << i;
    }
}

static void restore_signals(void)
{
    uint64_t pending = 0, changed = state->changed_actions | state->self_resetting_actions;
    if (OWN(rt_sigpending, &pending, sizeof pending) || pending)
        resident_give_up();
    for (state->changed_actions = 0; changed; changed &= changed - 1) {
        int i = __builtin_ctzl(changed);
        OWN(rt_sigaction, i + 1, &state->actions[i], NULL, sizeof state->mask);
    }
}

static long set_action(const struct call *call)
{
    struct kernel_action ours;
    long result = call_make(call);
    if (!result)
        state->changed_actions |= 1UL << ((int)call->arguments[0] - 1);
    if ((int)call->arguments[0] == SIGSYS &&
        (OWN(rt_sigaction, SIGSYS, NULL, &ours, sizeof ours.mask) ||
         ours.handler != state->actions[SIGSYS - 1].handler))
        resident_give_up();
    return result;
}

static long serve(const struct call *call)
{
    const long *a = call->arguments;
    switch (call->number) {
    case SYS_exit_group:
        resident_end_run(W_EXITCODE(a[0] & 0xff, 0));
        break;
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_brk:
        return mappings_serve(call);
    case SYS_rt_sigaction:
        return set_action(call);
    case SYS_fcntl:
        if ((int)a[1] != F_GETFD && (int)a[1] != F_SETFD)
            break;
        note_descriptor((int)a[0]);
        return call_make(call);
    case SYS_dup2:
    case SYS_dup3:
        note_descriptor((int)a[1]);
        /* fall through */
    case SYS_close:
        note_descriptor((int)a[0]);
        return call_make(call);
    }
    resident_give_up();
}

bool resident_serve_call(const siginfo_t *info, ucontext_t *context)
{
    if (!state || info->si_code != BY_SECCOMP)
        return false;
    struct call call = call_from(info, context);
    context->uc_mcontext.gregs[REG_RAX] = serve(&call);
    return true;
}

static _Noreturn void await_run(void)
{
    uint64_t head[3];
    if (OWN(read, AGENT_SOCKET_FD, head, sizeof head) != sizeof head)
        resident_give_up();
    OWN(rt_sigprocmask, SIG_SETMASK, &state->mask, NULL, sizeof state->mask);
    __asm__ volatile("fxrstor %0" : : "m"(state->vectors));
    __builtin_longjmp(state->start, 1);
}

static _Noreturn void save(void)
{
    save_descriptors();
    save_actions();
    pages_prepare();
    mappings_save((uint64_t)state);
    if (!filter_install(state->fd_count))
        resident_give_up();
    await_run();
}

/* igor gets its answer first, and works on it meanwhile. */
static _Noreturn void restore(void)
{
    long faults = resident_count_faults();
    server_send(AGENT_ENDED, state->status, state->usage.ru_maxrss);
    restore_descriptors();
    restore_signals();
    mappings_restore(faults - state->faults);
    state->faults = faults;
    await_run();
}

/* Leaves the target's stack and signals behind. */
static _Noreturn void go_aside(void (*work)(void), uint64_t *old_mask)
{
    uint64_t all = ~0UL;
    OWN(rt_sigprocmask, SIG_SETMASK, &all, old_mask, sizeof all);
    __asm__ volatile("mov %0, %%rsp; call *%1"
                     :
                     : "r"(state->stack + STACK_SIZE), "r"(work)
                     : "memory");
    __builtin_unreachable();
}

void resident_end_run(int status)
{
    if (!state)
        return;
    state->status = status;
    go_aside(restore, NULL);
}

void resident_begin(void)
{
    long wanted = (long)((uint64_t)shared - ASIDE_DISTANCE);
    /* A huge page could come, and be written, without a fault. */
    if (OWN(prctl, PR_SET_THP_DISABLE, 1) ||
        OWN(mmap, wanted, AGENT_RESIDENT_MEMORY, PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != wanted)
        resident_give_up();
    state = (void *)wanted;
    state->allocated = sizeof *state;
    __asm__ volatile("fxsave %0" : "=m"(state->vectors));
    if (!__builtin_setjmp(state->start))
        go_aside(save, &state->mask);
}
