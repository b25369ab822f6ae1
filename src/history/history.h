/* A run's history: for each register and byte of memory, the value that it holds, and for each
 * value, the instruction and the earlier values that made it.
 *
 * It is built forwards while the run goes on. Values that nothing holds any more are dropped, so
 * its size does not depend on the length of the run. */
#pragma once

#include "binary/effect.h"
#include "history/library.h"
#include "history/shadow.h"
#include "history/strays.h"
#include "run/runner.h"

/* Ids rise with time, and 0 is none. */
typedef uint32_t value_id;

enum value_kind {
    VALUE_UNKNOWN, /* it was there before, or code that leaves no steps wrote it */
    VALUE_CONSTANT,
    VALUE_GLOBAL,   /* the address of a global variable */
    VALUE_LOCAL,    /* the address of a local one */
    VALUE_UNSET,    /* a local variable that was never set; its site is the call that was to */
    VALUE_BLANK,    /* the bytes of block `a` that were never written */
    VALUE_INPUT,    /* bytes of the input in memory; `bits` is where its first byte would lie */
    VALUE_FIELD,    /* a number read from the input, at offset `extra` */
    VALUE_BLOCK,    /* allocated, with size `a`, times `b`; the size is in `extra` */
    VALUE_FREE,     /* the event that pointer `a` was freed; `b` is its block */
    VALUE_LIBRARY,  /* returned by a call that left no steps, perhaps from `a` */
    VALUE_RETURN,   /* `a`, as the call at its site returned it */
    VALUE_LOAD,     /* `a`, read through address `b`; that address's low half is in `extra` */
    VALUE_STORE,    /* the same, written */
    VALUE_CAST,     /* `a` at another width */
    VALUE_SUM,      /* `a` plus or minus `b`, which is scaled or, for a constant, 0 */
    VALUE_COMPUTED, /* from `a` and `b` in another way; its site's effect says which */
    VALUE_TEST,     /* the event that a branch went by `a` and `b` */
};

enum value_flag {
    HAS_BITS = 1 << 0,
    IS_REPEATED = 1 << 1, /* a sum that stands for several rounds of a loop */
    IS_CUT = 1 << 2,      /* its operands were dropped for lack of room */
    HAS_WRAPPED = 1 << 3, /* the true result did not fit */
    IS_VARIABLE = 1 << 4, /* it is made from more than constants */
    WAS_CHOSEN = 1 << 5,  /* by a select, over another value */
};

struct value {
    uint64_t bits; /* in its low `size` bytes */
    value_id a, b;
    uint32_t site, context;
    uint32_t extra;
    uint8_t kind, size, flags;
    uint16_t stray;  /* the first that it depends on */
    uint32_t object; /* that it points into */
};

/* An instruction that has run. */
struct site {
    uint64_t resume;
    struct effect effect;
    uint8_t kind, flags;   /* the instruction's */
    uint32_t next;         /* the site that last followed it */
    uint32_t count;        /* how often it ran */
    value_id last_test;    /* of a branch */
    uint32_t last_store;   /* the low half of the address that it last wrote */
    value_id newest_store; /* the latest that it has made, or else read */
    uint64_t last_step;    /* at which it did either, or branched */
    uint64_t step_before;  /* the same for a branch's last time but one */
    bool is_spread;        /* it has written several addresses */
    bool is_counter;       /* it writes a fuzzer's count of coverage */
    bool is_library_call;
    const struct library_function *callee;
    uint64_t target; /* where an indirect call or jump last led, if that is known */
    struct step step;
};

/* A path of calls. Number 0 is the empty one. */
struct context {
    uint32_t parent, call; /* the call is a site */
    uint32_t depth, count; /* count: how often it was entered */
};

/* A call that is under way. */
struct frame {
    uint32_t context, call;
    bool is_dispatch;             /* it went through a pointer that the data chose */
    value_id start;               /* the values made during the call have this id or a later one */
    value_id last_dispatch;       /* the same for those made since its last indirect jump */
    uint64_t stack, lowest_stack; /* before the call, and since */
    uint64_t entered;             /* the number of steps before it */
    /* Of the call, or of a later jump, to code that may leave no steps. */
    const struct library_function *callee;
    uint32_t callee_site;
    value_id arguments[ARGUMENT_COUNT];
    uint64_t argument_bits[ARGUMENT_COUNT];
};

/* A call like memcmp(). */
struct comparison {
    uint64_t first, second, length;
    uint32_t site, context;
    bool is_text, differs;
};

struct thread {
    value_id registers[FIRST_VECTOR], vectors[VECTOR_COUNT][VECTOR_SIZE];
    value_id compared[2];         /* what the flags come from */
    uint64_t result_written;      /* the step that last wrote the result register */
    VEC(struct frame) frames;     /* the outermost, which has no call, comes first */
    struct agent_step last;       /* a step is taken in when the next one shows its result */
    uint32_t last_site;           /* 0 if there is none yet */
    struct comparison comparison; /* the latest */
    uint32_t last_own_site;       /* the last one that is not a sanitizer's */
};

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
    struct moment end; /* after which no step is taken in; its site is 0 for none */
    struct thread threads[AGENT_LANES];
    struct thread *thread; /* the one being read; afterwards, the one that crashed */
    uint64_t steps;
    size_t room;        /* for values, before the unused ones are dropped */
    bool has_forgotten; /* something that was still held was dropped for lack of room */
};

/* Runs the input stepped. The history belongs to the runner, and lasts until its next run. It is
 * NULL unless the thread that ended the run has steps. Its last step is then
 * `thread->last`, and has not been taken in. */
struct error *history_record(struct runner *runner, const bytes_t *input, const struct run **run,
                             struct history **ret);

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

/* The same, but the last step is the one at `end`. NULL if the run does not come there. */
struct error *history_record_until(struct runner *runner, const bytes_t *input, struct moment end,
                                   struct history **ret);
/* The byte at an address, or -1 if the steps do not tell. */
int history_byte(struct history *history, uint64_t address);

/* These three make values, as the crashing step would. Pointers to values do not last past them. */
value_id history_register(struct history *history, uint8_t reg, uint8_t size);
value_id history_operand(struct history *history, struct operand operand);
value_id history_address(struct history *history);

static inline const struct value *value_at(const struct history *history, value_id id)
{
    return &history->values.items[id];
}

static inline const struct site *site_of(const struct history *history, value_id id)
{
    return &history->sites.items[value_at(history, id)->site];
}

static inline place_t site_place(const struct site *site)
{
    return site->step.module ? site->step.module->tag | site->step.instruction->address : 0;
}

static inline uint64_t low_bytes(uint64_t bits, unsigned size)
{
    return size && size < 8 ? bits & ~(~0UL << 8 * size) : bits;
}

static inline int64_t as_signed(uint64_t bits, unsigned size)
{
    unsigned unused = size && size < 8 ? 64 - 8 * size : 0;
    return (int64_t)(bits << unused) >> unused;
}

static inline uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* Bytes and shorts are mostly unsigned, and wider numbers show as negative if they are huge. */
static inline int64_t value_number(const struct value *value)
{
    return value->size < 4 ? (int64_t)value->bits : as_signed(value->bits, value->size);
}
