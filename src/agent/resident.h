/* A resident is a child that runs one input after another, and after each puts itself back as it
 * was. It sees every system call that could leave a mark. One that it cannot undo is never made:
 * the resident exits instead, and igor repeats the run in a fork. */
#pragma once

#include "agent/agent.h"

#include <sys/resource.h>

/* A system call that the resident's filter lets pass. */
long own_call(long number, long a, long b, long c, long d, long e, long f);
#define OWN_WITH(name, a, b, c, d, e, f, ...) \
    own_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define OWN(...) OWN_WITH(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

struct call {
    long number, arguments[6];
};

/* The call that raised a SIGSYS. */
static inline struct call call_from(const siginfo_t *info, const ucontext_t *context)
{
    const greg_t *r = context->uc_mcontext.gregs;
    return (struct call){info->si_syscall,
                         {r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]}};
}

static inline long call_make(const struct call *call)
{
    const long *a = call->arguments;
    return own_call(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

struct span {
    uint64_t start, end;
};

/* The resident's descriptors lie around its socket: copies of the target's follow that. */
enum { PAGEMAP_FD = AGENT_SOCKET_FD - 1, FIRST_COPY_FD = AGENT_SOCKET_FD + 1, LAST_OWN_FD = 255 };

/* resident.c */
long resident_count_faults(void);
_Noreturn void resident_give_up(void);
/* Zeroed memory that restoring leaves alone, and that lies far from all of the target's. */
void *resident_allocate(size_t size);

/* filter.c: lets the calls that leave no mark pass, and raises SIGSYS for the rest. The target's
 * descriptors from `first_new_fd` on are those that a run opened. */
bool filter_install(int first_new_fd);

/* mappings.c: undoes mmap() and its kin. The resident's own memory starts at `aside`. */
void mappings_save(uint64_t aside);
long mappings_serve(const struct call *call);
/* Takes the number of page faults since the last time. */
void mappings_restore(long faults);

/* pages.c: undoes writes. A page that some run has written is hot, and is compared after every run.
 * The first write to any other page faults, so they need a look only after a fault. */
void pages_prepare(void);
/* Calls `visit` with each stretch of `span` that is in memory or in swap, and is not a file's. */
void pages_find(struct span span, void (*visit)(struct span));
/* Keeps the content of these pages. Any other is taken to start as zeros, or as its file has it. */
void pages_save(struct span span);
/* Makes those hot that this process has written. Returns how many of them it had not seen before.
 */
long pages_learn(struct span span, bool is_anonymous);
/* Call after a series of the last two, whose spans must rise. */
void pages_commit(void);
/* For pages that lose their content by other means than a write. */
void pages_make_hot(struct span span);
void pages_clear(struct span span);
void pages_restore(struct span span);
/* Lets go of hot pages that are no longer written, once they have cost enough. */
void pages_sweep(void);
