#include "support/stepper.h"

#include "base/file.h"
#include "support/testing.h"

#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INT3 = 0xcc, RIP_OFFSET = offsetof(struct user_regs_struct, rip) };

struct tracee {
    const struct image *image;
    const ranges_t *functions;
    pid_t pid;
    int memory;
    uint64_t bias;
};

static pid_t start_stopped(const char *path)
{
    char *environment[] = {"ASAN_OPTIONS=handle_sigfpe=0", NULL};
    pid_t pid = fork();
    if (!pid) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execle(path, path, NULL, environment);
        _exit(127);
    }
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL), 0);
    return pid;
}

static uint64_t find_bias(pid_t pid, const struct image *image)
{
    AUTO_FREE char *path = xformat("/proc/%d/auxv", pid);
    AUTO_FCLOSE FILE *in = fopen(path, "re");
    Elf64_auxv_t item = {0};
    while (item.a_type != AT_ENTRY)
        assert_int_equal(fread(&item, sizeof item, 1, in), 1);
    return item.a_un.a_val - elf64_getehdr(image->elf)->e_entry;
}

/* Tells whether the program got there. */
static bool run_to(pid_t pid, uint64_t address)
{
    long word = ptrace(PTRACE_PEEKTEXT, pid, address, 0);
    int status = 0;
    ptrace(PTRACE_POKETEXT, pid, address, (word & ~0xffL) | INT3);
    ptrace(PTRACE_CONT, pid, 0, 0);
    waitpid(pid, &status, 0);
    ptrace(PTRACE_POKETEXT, pid, address, word);
    ptrace(PTRACE_POKEUSER, pid, RIP_OFFSET, address);
    return WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP;
}

/* Older sanitizers die now and then at start-up under high ASLR entropy. */
static pid_t start_at_main(const char *path, const struct image *image, uint64_t *bias)
{
    for (int tries = 0;; tries++) {
        assert_in_range(tries, 0, 16);
        pid_t pid = start_stopped(path);
        *bias = find_bias(pid, image);
        if (run_to(pid, *bias + image_find_function(image, "main")))
            return pid;
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
}

static bool holds(const ranges_t *functions, uint64_t address)
{
    size_t position = vec_count_at_most(functions, address);
    return position && address < functions->items[position - 1].end;
}

/* Writes the functions into the process: as they are, or as breakpoints from end to end. */
static void write_functions(const struct tracee *tracee, bool as_breakpoints)
{
    vec_each (function, tracee->functions) {
        size_t size = function->end - function->start;
        AUTO_FREE void *bytes = xmemdup(image_bytes(tracee->image, function->start, size), size);
        if (as_breakpoints)
            memset(bytes, INT3, size);
        assert_int_equal(pwrite(tracee->memory, bytes, size, tracee->bias + function->start), size);
    }
}

/* Returns the signal of the next stop, or 0 at the program's end. */
static int resume(const struct tracee *tracee, enum __ptrace_request how, int signal)
{
    int status = 0;
    ptrace(how, tracee->pid, 0, signal == SIGTRAP ? 0 : signal);
    waitpid(tracee->pid, &status, 0);
    return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* A step costs tens of microseconds and an exception takes a hundred thousand, so library code runs
 * freely until it comes back to any byte of the functions. Tells whether it did. */
static bool run_outside(const struct tracee *tracee, int signal)
{
    write_functions(tracee, true);
    do
        signal = resume(tracee, PTRACE_CONT, signal);
    while (signal && signal != SIGTRAP);
    if (!signal)
        return false;
    write_functions(tracee, false);
    ptrace(PTRACE_POKEUSER, tracee->pid, RIP_OFFSET,
           ptrace(PTRACE_PEEKUSER, tracee->pid, RIP_OFFSET, 0) - 1);
    return true;
}

/* Returns the signal that stopped it, which is SIGTRAP if it left the functions. */
static int step_inside(const struct tracee *tracee, true_steps_t *ret)
{
    int signal = SIGTRAP;
    for (bool is_arrival = true; signal == SIGTRAP; is_arrival = false) {
        struct user_regs_struct r;
        assert_int_equal(ptrace(PTRACE_GETREGS, tracee->pid, 0, &r), 0);
        if (!holds(tracee->functions, r.rip - tracee->bias))
            break;
        vec_push(ret, {r.rip - tracee->bias,
                       is_arrival,
                       {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9, r.r10,
                        r.r11, r.r12, r.r13, r.r14, r.r15}});
        signal = resume(tracee, PTRACE_SINGLESTEP, 0);
    }
    return signal;
}

void stepper_run(const char *path, const struct image *image, const ranges_t *functions,
                 true_steps_t *ret)
{
    struct tracee tracee = {image, functions};
    tracee.pid = start_at_main(path, image, &tracee.bias);
    AUTO_FREE char *memory = xformat("/proc/%d/mem", tracee.pid);
    tracee.memory = open(memory, O_WRONLY | O_CLOEXEC);
    while (run_outside(&tracee, step_inside(&tracee, ret)))
        ;
    file_close(&tracee.memory);
}
