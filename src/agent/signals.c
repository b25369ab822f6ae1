/* Tracing needs SIGSEGV and SIGTRAP, and capture needs every fatal signal. So once the agent has
 * taken over, the target's handlers are only remembered, and ours calls them. */
#include "agent/agent.h"
#include "agent/hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#define BIT(signal) (1UL << ((signal)-1))
/* Never blocked: if a fault raises a blocked signal, the kernel skips the handler. */
#define NEEDED_SIGNALS (BIT(SIGSEGV) | BIT(SIGTRAP) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE))
#define FATAL_SIGNALS (NEEDED_SIGNALS | BIT(SIGABRT) | BIT(SIGSYS))
#define SANITIZER_SIGNALS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE))

typedef int action_function(int signal, const struct sigaction *action, struct sigaction *old);
typedef int mask_function(int how, const sigset_t *set, sigset_t *old);

/* libc's own name for it, which neither we nor a sanitizer interpose. */
action_function __sigaction;

static bool in_charge;
static struct sigaction wanted[NSIG];

static void unblock_needed(void)
{
    uint64_t needed = NEEDED_SIGNALS;
    SYS(rt_sigprocmask, SIG_UNBLOCK, &needed, NULL, sizeof needed);
}

/* Stands in for the sanitizer's handler, which igor has turned off. A target's own handler may pass
 * a fault on to that one, and by then the fault is recorded. */
static void as_sanitizer(int number, siginfo_t *info, void *context)
{
    if (shared && shared->crash.state == AGENT_CRASH_HANDLED)
        shared->crash.state = AGENT_CRASH_FATAL;
    signals_die(number);
}

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           action->sa_sigaction != as_sanitizer;
}

/* The handler's own marks must not clobber those of the code that it interrupts. */
static void call_target(int number, siginfo_t *info, void *context)
{
    struct sigaction action = wanted[number];
    struct agent_thread interrupted = thread;
    unblock_needed(); /* the action's mask may hold them, and so may that of a sigsuspend() */
    if (action.sa_flags & SA_RESETHAND)
        wanted[number].sa_handler = SIG_DFL;
    if (has_handler(&action))
        action.sa_sigaction(number, info, context);
    thread.saved_rax = interrupted.saved_rax;
    thread.saved_rcx = interrupted.saved_rcx;
    thread.step_return = interrupted.step_return;
}

/* The original text is filled with int3 wherever no jump to the copy fits. */
static bool serve_trap(ucontext_t *context)
{
    greg_t *ip = &context->uc_mcontext.gregs[REG_RIP];
    if (capture_is_asan_hook(*ip - 1)) {
        capture_asan_error(context);
        SYS(exit_group, EXIT_FAILURE);
    }
    if (throws_serve_trap(context))
        return true;
    uint64_t resume = traps_serve(*ip - 1) ? (uint64_t)*ip - 1 : modules_to_copy(*ip - 1);
    if (resume)
        *ip = (greg_t)resume;
    return resume;
}

void signals_die(int number)
{
    resident_end_run(number);
    __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    SYS(tkill, SYS(gettid), number);
    SYS(exit_group, EXIT_FAILURE);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    if (number == SIGSYS && resident_serve_call(info, context))
        return;
    if (number == SIGTRAP && info->si_code == SI_KERNEL && serve_trap(context))
        return;
    if (number == SIGSEGV && info->si_code > 0 &&
        lanes_serve_fault((uint64_t)info->si_addr, context))
        return;
    bool handled = has_handler(&wanted[number]);
    if (wanted[number].sa_handler == SIG_IGN && info->si_code <= 0 && number != SIGABRT)
        return;
    int error_number = errno;
    capture_signal(info, context, handled ? AGENT_CRASH_HANDLED : AGENT_CRASH_FATAL);
    shared->crash.error_number = error_number;
    uint64_t stack = agent_crash_stack(&shared->crash);
    if (stack == shared->fatal_stack)
        shared->crash.state = AGENT_CRASH_FATAL;
    if (shared->crash.state == AGENT_CRASH_FATAL)
        signals_die(number);
    shared->handled_stack = stack;
    call_target(number, info, context);
}

static int set_action(int number, const struct sigaction *action)
{
    struct sigaction ours = *action;
    if (FATAL_SIGNALS & BIT(number)) {
        ours = (struct sigaction){.sa_sigaction = on_fatal_signal,
                                  .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    } else if (has_handler(action)) {
        ours.sa_sigaction = call_target;
        ours.sa_flags |= SA_SIGINFO;
    }
    wanted[number] = *action;
    return __sigaction(number, &ours, NULL);
}

void signals_take_over(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction current;
        if (!__sigaction(number, NULL, &current))
            set_action(number, &current);
    }
    unblock_needed();
    in_charge = true;
}

static int exchange_action(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!in_charge || number <= 0 || number >= NSIG)
        return __sigaction(number, action, old);
    struct sigaction previous = wanted[number];
    int result = action ? set_action(number, action) : 0;
    if (old)
        *old = previous;
    return result;
}

/* Constructors install handlers too, and come before hooks_find(). */
extern const char __sanitizer_set_report_path __attribute__((weak));

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    int result = exchange_action(number, action, old);
    if (!result && old && old->sa_handler == SIG_DFL && SANITIZER_SIGNALS & BIT(number) &&
        (&__sanitizer_set_report_path || hooks.asan_on_error))
        *old =
            (struct sigaction){.sa_sigaction = as_sanitizer, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    return result;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    return sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESTART);
}

/* What signal() becomes under a strict -std. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

static int set_mask(mask_function **next, const char *name, int how, const sigset_t *set,
                    sigset_t *old)
{
    sigset_t allowed;
    if (in_charge && set && how != SIG_UNBLOCK) {
        allowed = *set;
        allowed.__val[0] &= ~NEEDED_SIGNALS;
        set = &allowed;
    }
    if (!*next)
        *next = dlsym(RTLD_NEXT, name);
    return (*next)(how, set, old);
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    static mask_function *next;
    return set_mask(&next, "sigprocmask", how, set, old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    static mask_function *next;
    return set_mask(&next, "pthread_sigmask", how, set, old);
}
