/* The trail of a value: the instructions that made and moved it, from its last use backwards. */
#pragma once

#include "origin/history.h"

enum hop_kind {
    HOP_ARGUMENT, /* passed to a call that is on the crash's stack */
    HOP_RETURN,   /* returned by a call */
    HOP_LOAD,     /* read from memory other than a local variable */
    HOP_STORE,    /* written there */
    HOP_OFFSET,   /* a variable was added to the pointer; `amount` is that variable */
    HOP_STEP,     /* a constant was added to it, or to the number */
    HOP_COMPUTE,
    /* These end a trail. */
    HOP_CONSTANT,
    HOP_OBJECT,    /* the address of a global or local variable */
    HOP_LIBRARY,   /* the result of a call to untraced code */
    HOP_UNWRITTEN, /* read from memory that own code is not known to have written */
    HOP_UNSET,     /* read from a local variable that was never set; `amount` is its place in its
                      frame, and `age` that of the last call that was given its address, or else of
                      the call that made the frame */
};

/* Where a value is held. */
struct holder {
    uint8_t reg;      /* or NO_REGISTER for memory */
    uint64_t address; /* in memory; or the byte within a vector register */
    uint64_t value;
};

struct hop {
    enum hop_kind kind;
    size_t age;
    uint64_t value; /* after the hop */
    int64_t amount;
    struct holder offset; /* of HOP_OFFSET: where the variable was just before */
};

typedef VEC(struct hop) trail_t;

/* A pointer is followed back to its object, and a number along its larger operand. */
enum trail_type { TRAIL_NUMBER, TRAIL_POINTER };

/* Appends the trail of what `holder` held just before the moment at `age`. */
void trail_follow(struct history *history, size_t age, struct holder holder, enum trail_type type,
                  trail_t *ret);
/* The same for the address that the moment at `age` accesses. */
void trail_follow_address(struct history *history, size_t age, trail_t *ret);
struct holder trail_register(const struct moment *moment, uint8_t reg, uint8_t size);
/* `value` is what a memory operand is taken to hold. */
struct holder trail_operand(const struct moment *moment, struct operand operand, uint64_t value);
/* The first hop of one of the `kinds`, a set of HOP() bits; or NULL. */
const struct hop *trail_find(const trail_t *trail, unsigned kinds);
#define HOP(kind) (1U << HOP_##kind)

bool trail_is_pointer(const struct moment *moment, uint64_t value);

static inline uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}
