/* A run's history: for each register and byte of memory, the value that it holds, and for each
 * value, the instruction and the earlier values that made it.
 *
 * It is built forwards while the run goes on. Values that nothing holds any more are dropped, so
 * its size does not depend on the length of the run. */
#pragma once

#include "history/shadow.h"
#include "history/slice.h"
#include "history/strays.h"
#include "history/windows.h"
#include "run/runner.h"

/* A call like memcmp(). */
struct comparison {
    uint64_t first, second, length;
    uint32_t site, context;
    bool is_text, differs;
};

struct thread {
    value_id registers[FIRST_VECTOR], vectors[VECTOR_COUNT][VECTOR_SIZE];
    value_id compared[2];      /* what the flags come from */
    int64_t compared_constant; /* that stands in for the second */
    uint8_t compared_size;
    uint64_t result_written;      /* the step that last wrote the result register */
    VEC(struct frame) frames;     /* the outermost, which has no call, comes first */
    struct agent_step last;       /* a step is taken in when the next one shows its result */
    uint32_t last_site;           /* 0 if there is none yet */
    struct comparison comparison; /* the latest */
    uint32_t last_own_site;       /* the last one that is not a sanitizer's */
    bool is_switching; /* it has left a stack, and not yet returned or jumped on another */
};

/* A stack that a thread has left, and may come back to. */
struct fiber {
    VEC(struct frame) frames;
    value_id registers[FIRST_VECTOR];
    bool is_in_library; /* which puts the registers back unseen */
};

typedef VEC(struct fiber) fibers_t;

struct history;

/* Sees each step once it is taken in, with the registers after it and the site that follows. */
struct watcher {
    void (*watch)(void *context, struct history *history, const uint64_t *after, uint32_t next);
    void *context;
};

struct history {
    struct watcher watcher; /* or zeros */
    struct runner *runner;
    const bytes_t *input;
    VEC(struct value) values;
    VEC(struct site) sites;
    VEC(struct context) contexts;
    struct map site_numbers, context_numbers;
    struct shadow memory;
    struct map blocks;    /* a block's address to its VALUE_BLOCK, or VALUE_FREE */
    struct map positions; /* a stream to its offset */
    struct strays strays;
    struct lives lives;
    struct windows windows;
    struct moment end; /* after which no step is taken in; its site is 0 for none */
    struct thread threads[AGENT_LANES];
    fibers_t fibers;
    struct thread *thread; /* the one being read; afterwards, the one that crashed */
    uint64_t steps;
    struct slice whole; /* for history_whole() */
    size_t room;        /* for values, before the unused ones are dropped */
    bool has_forgotten; /* something that was still held was dropped for lack of room */
};

/* Runs the input stepped. The history belongs to the runner, and lasts until its next run. It is
 * NULL unless the thread that ended the run has steps. Its last step is then
 * `thread->last`, and has not been taken in. */
struct error *history_record(struct runner *runner, const bytes_t *input, const struct run **run,
                             struct history **ret);

/* rounds.c: the same for a crash that history_slice() is to follow. Of a long run, it steps only
 * the stretches that the crash depends on. */
struct error *history_record_crash(struct runner *runner, const bytes_t *input,
                                   const struct run **run, struct history **ret);

/* Where a run that may not end is stopped. 0 leaves the usual bound. */
struct stop {
    uint64_t blocks;
    double seconds; /* for a hang that mostly waits */
};

/* As history_record(), as far as `stop`. */
struct error *history_record_part(struct runner *runner, const bytes_t *input, struct stop stop,
                                  const struct run **run, struct history **ret);
/* As history_record(), with a watcher. */
struct error *history_watch(struct runner *runner, const bytes_t *input, struct watcher watcher,
                            const struct run **run, struct history **ret);

/* Repeats the last recording, but the last step is the one at `end`. NULL if the run does not come
 * there. */
struct error *history_record_until(struct runner *runner, const bytes_t *input, struct moment end,
                                   struct history **ret);
/* The byte at an address, or -1 if the steps do not tell. */
int history_byte(struct history *history, uint64_t address);

/* These three make values, as the crashing step would. Pointers to values do not last past them. */
value_id history_register(struct history *history, uint8_t reg, uint8_t size);
value_id history_operand(struct history *history, struct operand operand);
value_id history_address(struct history *history);

/* slicing.c: the whole history as a slice with no facts and the same ids, for those who also read
 * its memory. It lasts until the next value is made. */
const struct slice *history_whole(const struct history *history);
/* Makes the slice of the crash that `run` ended in. If that is only the victim of an earlier stray
 * access, it runs the input again, and the slice is of that access. It then has no values if the
 * access was not seen again. The caller frees it with slice_free(), even if this fails. */
struct error *history_slice(struct history *history, const struct run *run, struct slice *ret);

/* tests.c: the last outcome of each branch in the calls that are under way, the latest first. */
void history_list_tests(const struct history *history, u32s_t *ret);
/* The last outcomes, in any call, of the branches that number_may_mislead(). */
void history_list_odd_tests(const struct history *history, u32s_t *ret);
/* The last outcomes, in any call, of the branches that went by the order of a number from which
 * the fault's operands were made. The latest comes first. */
void history_list_range_tests(const struct history *history, const struct fault *fault,
                              u32s_t *ret);
/* The last test of the function that made the pointer as a constant NULL, and returned it; or 0. */
value_id history_find_refusal(const struct history *history, value_id pointer);
/* Of history_list_tests(), the last that could have kept the program from stopping itself, or 0. */
value_id history_failed_test(const struct history *history, const u32s_t *tests);
/* Whether a function of this name ends the program. */
bool history_is_exit(const char *name);
