/* The agent lives inside the target. It must not disturb what it watches, so it stays off malloc(),
 * and makes its system calls directly: sanitizers intercept libc's wrappers. */
#pragma once

#include "agent/protocol.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Returns a negative errno on failure. */
static inline long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define SYS_WITH(name, a, b, c, d, e, f, ...) \
    system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYS(...) SYS_WITH(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* A call that igor's supervisor lets pass unseen, and that works once igor has gone. The mark is
 * cleared at once, or a call of the target's could carry it. */
static inline long unseen_call(long number, long a, long b)
{
    long result = system_call(number, a, b, 0, 0, 0, AGENT_OWN_CALL);
    __asm__ volatile("xor %%r9d, %%r9d" : : : "r9", "cc");
    return result;
}

#define UNSEEN(name, a, b) unseen_call(SYS_##name, (long)(a), (long)(b))

static inline void copy_bytes(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline bool same_bytes(const uint8_t *a, const uint8_t *b, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static inline void copy_text(char *to, const char *from, size_t room)
{
    for (; room > 1 && *from; room--)
        *to++ = *from++;
    *to = '\0';
}

extern struct agent_shared *shared;
extern THREAD_LOCAL struct agent_thread thread;

/* modules.c: the loaded modules and their copies. */
void modules_list(struct agent_modules *ret);
uint32_t modules_count(void);
/* Returns 0 or an errno. */
int modules_install(struct agent_module *module, int copy_fd);
/* Each returns 0 if no copy knows the address. */
uint64_t modules_to_original(uint64_t address);
uint64_t modules_to_copy(uint64_t address);
/* The size of the copied call that returns to `address`, or 0. Its own bytes are overwritten. */
size_t modules_call_size(uint64_t address);
/* The `resume` of the step of the instruction that holds an original address, or 0. */
uint64_t modules_resume_of(uint64_t address);
/* Turns the recording of steps off, or on again. No other thread may be running. */
void modules_swap_twins(void);
/* Sets the protection of the copies. */
void modules_protect(int protection);

/* traps.c: finds out which functions of a large module run. Returns 0 or an errno. */
int traps_install(const struct agent_copy *file, uint64_t bias);
/* Notes and removes the trap at `address`, and tells whether there was one. */
bool traps_serve(uint64_t address);

/* patches.c: probes and repairs. */
void patches_begin_run(void);

/* lanes.c: where threads write their traces. */
void lanes_prepare(bool with_steps);
void lanes_begin_run(void);
/* Serves a fault that a mark or step takes when it needs room, and tells whether it was one. */
bool lanes_serve_fault(uint64_t address, ucontext_t *context);
uint32_t lanes_current(void);

/* pauses.c: see struct agent_pause. At the end of a stretch, pause_begin() tells whether
 * to wait for igor. pause_end() follows that wait. */
bool pause_begin(char *lane, const ucontext_t *context);
void pause_end(ucontext_t *context);
/* Serves the fault of reading a watch that is not mapped, and tells whether it was that. */
bool pause_serve_fault(ucontext_t *context);

/* signals.c: keeps our handler in place under a target that sets its own. */
void signals_take_over(void);
/* Dies of the signal, for the sake of a target that waits for this process. */
void signals_die(int number);

/* throws.c: notes where exceptions and panics start. */
void throws_prepare(void);
/* Serves the trap at a throw, and tells whether it was that. */
bool throws_serve_trap(ucontext_t *context);
/* The C++ object that this thread is handling, or 0. */
uint64_t throws_current(void);

/* What an unwinder needs of a frame: rip, rsp and rbp. */
struct unwind_point {
    uint64_t address, stack, base;
};

/* generated.c */
bool generated_lacks_tables(uint64_t address);
/* Moves from a frame without tables to the nearest caller with them. False if there is none. */
bool generated_find_caller(struct unwind_point *point);

/* capture.c: writes a crash to shared memory. */
void capture_prepare(void);
bool capture_is_asan_hook(uint64_t address);
void capture_asan_error(ucontext_t *context);
void capture_signal(const siginfo_t *info, ucontext_t *context, enum agent_crash_state state);
void capture_exit(void);
void capture_throw(struct agent_throw *throw);
/* Writes an int3 into code, and tells whether it could. */
bool capture_set_trap(uint64_t address);

/* suffix.c: adds the run's suffix to `path`, and to each mention of it in the arguments. */
void suffix_apply(char *path, char **argv);

/* resident.c: see resident.h. resident_begin() returns at the start of each run. */
void resident_begin(void);
bool resident_is_running(void);
/* Takes a wait status. Returns only if this is no resident. */
void resident_end_run(int status);
/* Serves the SIGSYS for a system call, and tells whether it was that. */
bool resident_serve_call(const siginfo_t *info, ucontext_t *context);

/* server.c: returns only in a process that is to run the target. */
void server_serve(void);
/* Tells igor that a lane is full. */
void server_ask_for_drain(void);
/* Whether the calling process is the one that runs the target, and no child of that. */
bool server_is_first_of_run(void);
void server_send(enum agent_message_type type, uint64_t a, uint64_t b);
/* Exits if igor has gone. Returns the descriptor that came with the message, or -1. */
int server_receive(struct agent_message *ret);
