#include "run/debugger.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

struct unwinding {
    Dwfl *session;
    struct program *program;
    struct crash *crash;
    size_t depth;
};

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct unwinding *unwinding = context;
    Dwarf_Addr address, bias;
    bool is_exact;
    if (!dwfl_frame_pc(frame, &address, &is_exact))
        return DWARF_CB_ABORT;
    address -= !is_exact;
    Dwfl_Module *loaded = dwfl_addrmodule(unwinding->session, address);
    if (loaded && dwfl_module_getelf(loaded, &bias)) {
        const char *path = dwfl_module_info(loaded, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
        crash_add_frame(unwinding->crash, unwinding->program,
                        program_module(unwinding->program, path)->tag |
                            place_address(address - bias));
    }
    return ++unwinding->depth < CRASH_MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static int find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                             const char *file, const char *link, GElf_Word checksum, char **ret)
{
    return -1; /* unwinding needs only .eh_frame */
}

static void unwind(pid_t thread, struct program *program, struct crash *crash)
{
    static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf, find_no_debuginfo};
    struct unwinding unwinding = {dwfl_begin(&callbacks), program, crash};
    crash->frame_count = 0;
    if (!dwfl_linux_proc_report(unwinding.session, thread) &&
        !dwfl_report_end(unwinding.session, NULL, NULL) &&
        !dwfl_linux_proc_attach(unwinding.session, thread, true))
        dwfl_getthread_frames(unwinding.session, thread, add_frame, &unwinding);
    dwfl_end(unwinding.session);
}

/* After a call through a wild pointer, only the return address says where the thread was. */
static void step_back_to_call(pid_t thread, struct user_regs_struct registers)
{
    registers.rip = ptrace(PTRACE_PEEKDATA, thread, registers.rsp, 0) - 1;
    registers.rsp += sizeof(uint64_t);
    ptrace(PTRACE_SETREGS, thread, 0, &registers);
}

/* Tells whether the process must not go on: a sanitizer that unwinds from a wild
 * address faults again. */
static bool capture(pid_t thread, struct program *program, struct crash *crash)
{
    siginfo_t info;
    struct user_regs_struct registers;
    /* A handler that raises the signal again hides the first one's stack. */
    if (ptrace(PTRACE_GETSIGINFO, thread, 0, &info) ||
        ptrace(PTRACE_GETREGS, thread, 0, &registers) || (info.si_code <= 0 && crash->frame_count))
        return false;
    bool has_address = info.si_signo == SIGSEGV && info.si_code > 0 && info.si_code != SI_KERNEL;
    crash->address = has_address ? (uintptr_t)info.si_addr : 0;
    crash_set_signal(crash, info.si_signo, has_address);
    if (has_address && crash_is_near_stack(crash->address, registers.rsp))
        crash_set_kind(crash, KIND_STACK_OVERFLOW);
    bool jumped_astray = has_address && crash->address == registers.rip;
    if (jumped_astray)
        step_back_to_call(thread, registers);
    unwind(thread, program, crash);
    ptrace(PTRACE_SETREGS, thread, 0, &registers);
    return jumped_astray;
}

/* Tells whether it had stopped for the crash's signal. */
static bool resume(pid_t thread, int status, bool is_new, struct program *program,
                   struct crash *crash)
{
    int signal = WSTOPSIG(status);
    if (is_new)
        ptrace(PTRACE_SETOPTIONS, thread, 0,
               PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEEXEC);
    bool is_ptrace_stop = is_new || status >> 16;
    bool is_sought = !is_ptrace_stop && signal == crash->signal;
    if (is_sought && capture(thread, program, crash))
        signal = SIGKILL;
    ptrace(PTRACE_CONT, thread, 0, is_ptrace_stop ? 0 : signal);
    return is_sought;
}

enum sighting debugger_find_stack(struct process *process, struct limits limits,
                                  struct program *program, struct crash *crash)
{
    AUTO(map_free) struct map seen = {0};
    AUTO_VEC bytes_t output = {0};
    for (bool has_seen_signal = false;;) {
        /* Peek first: the leader is left for process_end() to reap. */
        siginfo_t info = {0};
        if (waitid(P_PGID, process->pid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) ||
            (info.si_pid == process->pid && info.si_code != CLD_TRAPPED &&
             info.si_code != CLD_STOPPED))
            return has_seen_signal ? SIGHTING_SIGNAL
                   : seen.count    ? SIGHTING_NONE
                                   : SIGHTING_REFUSED;
        int status;
        if (!info.si_pid)
            usleep(100);
        else if (waitpid(info.si_pid, &status, __WALL | WUNTRACED) > 0 && WIFSTOPPED(status))
            has_seen_signal |=
                resume(info.si_pid, status, map_add(&seen, info.si_pid), program, crash);
        process_read_errors(process, &output);
        if (limits_check(&limits, process->pid) != OUTCOME_PASSED)
            kill(-process->pid, SIGKILL);
    }
}
