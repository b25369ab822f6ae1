/* What histories and slices are made of: values, the instructions that made them, and the calls
 * that were under way. */
#pragma once

#include "arch/x86_64/effect.h"
#include "history/library.h"
#include "run/run.h"

/* Ids rise with time, and 0 is none. */
typedef uint32_t value_id;

enum value_kind {
    VALUE_UNKNOWN, /* it was there before, or code that leaves no steps wrote it */
    VALUE_CONSTANT,
    VALUE_GLOBAL,   /* the address of a global variable */
    VALUE_LOCAL,    /* the address of a local one */
    VALUE_UNSET,    /* a local variable that was never set; its site is the call that was to */
    VALUE_BLANK,    /* the bytes of block `a` that were never written */
    VALUE_INPUT,    /* bytes of the input in memory; `bits` is where its first byte would lie.
                       They were written through `b`, if that is known */
    VALUE_FIELD,    /* a number read from the input, at offset `extra`, in bytes `a` */
    VALUE_BLOCK,    /* allocated, with size `a`, times `b`; the size is in `extra` */
    VALUE_FREE,     /* the event that pointer `a` was freed; `b` is its block */
    VALUE_LIBRARY,  /* returned by a call that left no steps, perhaps from `a`; or written by it,
                       through argument number `extra` */
    VALUE_RETURN,   /* `a`, as the call at its site returned it */
    VALUE_LOAD,     /* `a`, read through address `b`; that address's low half is in `extra` */
    VALUE_STORE,    /* the same, written */
    VALUE_CAST,     /* `a` at another width */
    VALUE_SUM,      /* `a` plus or minus `b`, which is scaled or, for a constant, 0 */
    VALUE_COMPUTED, /* from `a` and `b` in another way; its site's effect says which */
    VALUE_TEST,     /* the event that a branch compared `size` bytes of `a` with `b`, or `bits` */
};

enum value_flag {
    HAS_BITS = 1 << 0,
    IS_REPEATED = 1 << 1, /* a sum that stands for several rounds of a loop */
    IS_CUT = 1 << 2,      /* its operands were dropped for lack of room */
    IS_SKIPPED = 1 << 3,  /* a skipped stretch made it; `extra` is the index of its opening */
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
    uint32_t pass;   /* how often its instruction had run, this time included */
};

/* An instruction that has run. */
struct site {
    uint64_t resume;
    place_t place;
    struct effect effect;
    uint8_t kind, flags;   /* the instruction's */
    uint32_t next;         /* the site that last followed it */
    uint32_t count;        /* how often it ran */
    uint32_t block;        /* that it lies in */
    uint32_t skipped;      /* the part of `count` that is of skipped stretches */
    value_id last_test;    /* of a branch */
    uint32_t last_store;   /* the low half of the address that it last wrote */
    value_id newest_store; /* the latest that it has made, or else read */
    uint64_t last_step;    /* at which it did either, or branched */
    uint64_t step_before;  /* the same for a branch's last time but one */
    bool is_spread;        /* it has written several addresses */
    bool is_counter;       /* it writes a fuzzer's count of coverage */
    bool is_library_call, is_fuzz_entry;
    uint8_t decisions; /* the branches in its function; set only in a slice's live frames */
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

/* These serve a history and a slice alike. */
#define value_at(owner, id) ((const struct value *)&(owner)->values.items[id])
#define site_of(owner, id) ((const struct site *)&(owner)->sites.items[value_at(owner, id)->site])
#define value_place(owner, id) (site_of(owner, id)->place)
#define value_is(owner, id, kinds) is_of_kind((owner)->values.items, id, kinds)
#define value_has(owner, id, wanted) ((value_at(owner, id)->flags & (wanted)) != 0)

/* A bit in a set of kinds. */
#define KIND(name) (1U << VALUE_##name)

static inline bool is_of_kind(const struct value *values, value_id id, unsigned kinds)
{
    return id && kinds >> values[id].kind & 1;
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
