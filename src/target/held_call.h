/* A system call that waits for the supervisor's answer, and the answers that it can get. */
#pragma once

#include "target/sandbox.h"
#include "target/syscalls.h"

#include <sys/uio.h>

struct held_call {
    const struct syscall *syscall;
    long number;
    bool is_native;        /* else it comes from a 32-bit process */
    pid_t pid;             /* of the thread */
    uint64_t arguments[7]; /* from 1, as `syscall` counts them; the first is 0 */
    struct sandbox *sandbox;
};

struct answer {
    enum { ANSWER_GO_ON, ANSWER_RESULT, ANSWER_DESCRIPTOR } type;
    long
        value; /* a result, which is a negative errno for a failure; or a descriptor to hand over */
    bool closes_on_exec;
};

#define GO_ON ((struct answer){ANSWER_GO_ON})
#define FAIL_WITH(number) ((struct answer){ANSWER_RESULT, -(number)})

static inline bool held_call_read(const struct held_call *call, uint64_t address, void *ret,
                                  size_t size)
{
    return process_vm_readv(call->pid, &(struct iovec){ret, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

static inline bool held_call_write(const struct held_call *call, uint64_t address, void *data,
                                   size_t size)
{
    return process_vm_writev(call->pid, &(struct iovec){data, size}, 1,
                             &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* file_calls.c: notes the files in `used`, which may be NULL. If `overlays`, it makes a call that
 * would change the user's files on the sandbox's overlay instead. */
struct answer file_calls_answer(const struct held_call *held, struct used_files *used,
                                bool overlays);

/* outward_calls.c: keeps a run from other processes and from the network. `leader` is the process
 * that igor started. */
struct answer outward_calls_answer(const struct held_call *call, pid_t leader);
