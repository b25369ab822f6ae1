/* What made a crash: the relation that it broke, and the chain of values on each side of that. */
#pragma once

#include "run/runner.h"

/* Ids are made from these numbers: append only. */
enum flaw {
    FLAW_UNKNOWN,
    FLAW_NULL,
    FLAW_BOUNDS,     /* a pointer, index or length out of range */
    FLAW_ERROR_CODE, /* a negative constant, used as an index or length */
    FLAW_UNSET,      /* a variable that was never set */
    FLAW_FREED,
    FLAW_DIVISOR,
    FLAW_CONDITION, /* the program stopped itself */
    FLAW_WILD,      /* a pointer that is garbage */
    FLAW_LOOP,      /* that does not end, or not in time */
    FLAW_MEMORY,    /* a size that is too large, or a loop that keeps allocating */
    FLAW_LEAK,
    FLAW_UNDEFINED,     /* an operation that UBSan stopped */
    FLAW_UNINITIALIZED, /* a value that MSan found unwritten */
    FLAW_RACE,
    FLAW_THROWN, /* an exception or a panic that nothing handled */
    FLAW_COUNT,
};

enum side {
    SIDE_POINTER,
    SIDE_NUMBER, /* an index, a length, a divisor, or what a failed test was given */
    SIDE_LIMIT,  /* of the loop that went on too long */
    SIDE_SIZE,   /* of the block */
    SIDE_FREE,   /* the pointer that the block was freed through */
    SIDE_OBJECT, /* the pointer through which a bad value was loaded */
};

enum link_kind {
    LINK_RETURNED,
    LINK_LOADED,
    LINK_STORED,
    LINK_ADDED, /* to the pointer */
    LINK_SET,   /* to a constant */
    LINK_UNSET,
    LINK_FREED,
    LINK_TESTED,
    LINK_COMPUTED,
    LINK_WRAPPED,
    LINK_ALLOCATED,
    LINK_READ, /* from the input */
    LINK_LOST, /* the last reference to a block */
    LINK_KIND_COUNT,
};

enum { NO_LINK = 0xff };

/* One value on its way to the fault. */
struct link {
    struct point point; /* its register is NO_REGISTER if no patch can reach it */
    int64_t value;
    uint32_t count;  /* how often its instruction ran */
    uint32_t time;   /* a later value has a larger one */
    uint32_t offset; /* of LINK_READ in the input */
    uint8_t kind, side;
    uint8_t size; /* of the value in bytes; 0 if it is not known */

    uint8_t user;   /* the link that it went into, or NO_LINK */
    uint8_t depth;  /* of the frame of the crash's stack that was running then */
    bool is_nested; /* it was made in a call that has returned since */
    bool is_main;   /* it lies on its side's main line, along the larger operands */
};

/* Why one fix might serve several crashes. */
enum fix_kind {
    FIX_INTAKE, /* the function at fault takes the bad value in at one place */
    FIX_OBJECT, /* the bad value was loaded from an object that another crash shows to be bad */
    FIX_RESULT, /* the failed result of one call was stored */
    FIX_WRAP,   /* the block's size wrapped around in one place */
    FIX_BUFFER, /* one function overruns one buffer, and never tests against its size */
    FIX_TEST,   /* no test lies between the accesses */
    FIX_HOLD,   /* one pointer was kept while its block was freed or moved */
    FIX_FREE,   /* one place frees a block that is still referred to */
    FIX_UNSET,  /* one variable was left unset */
    FIX_VALUE,  /* at one place on the chain, no passing run has such a value */
    FIX_LIMIT,  /* loops run past one buffer to a limit that one place set */
    FIX_LOCK,   /* one access holds no mutex, and those that it races with do */
    FIX_LOSS,   /* the last reference to a block is lost at one place */
    FIX_KIND_COUNT,
};

/* A place where a fix might go, with a repair that stands in for it. */
struct fix {
    uint64_t key; /* equal for the crashes that it would serve */
    place_t place;
    enum fix_kind kind;
    struct patch repair; /* its place is 0 if there is none */
};

enum { CAUSE_LINKS = 64, CAUSE_FIXES = 8 };

#define ROUNDS_ENDLESS UINT64_MAX

/* Plain data, which encoding.c stores. */
struct cause {
    enum flaw flaw;
    unsigned depth;   /* how many source frames of the stack are at fault, >= 1 */
    unsigned helpers; /* how many of them are too plain to hold a check, like a byte reader */
    bool has_gap;     /* a chain was lost before its end, for lack of room */
    bool is_too_long; /* the run has more blocks than are stepped */
    bool is_cut;      /* the clock or the budget stopped the search. Such a cause is never stored */
    place_t test;     /* the branch that failed, for FLAW_CONDITION */
    /* For FLAW_FREED, or 0: where the pointer was taken or stored before the block was freed, and
     * the call, in a frame of the crash's stack, during which it was. */
    place_t taken, freeing_call;
    /* If not 0, this says which bug it is, and where the run happened to fail does not. */
    uint64_t identity;
    place_t writer; /* of what an oracle found wrong, or 0 */
    /* Identifies where the bad value was produced, if that can tell two bugs apart; else 0. */
    uint64_t producer;
    bool is_produced_in_bulk; /* by code that fills a table, which its users must check */
    /* The last instruction before the fault, and how often it had run. */
    place_t arrival;
    uint64_t arrivals;
    uint64_t blocks; /* the length of the run */
    /* The access, against the block that its pointer belongs to. The size is 0 if not known. */
    int64_t offset;
    uint64_t block_start, block_size;
    /* What a check just before the access could test: its address or divisor, the length of a call
     * like memcpy(), and where its object starts. Their size is 0 if they are not known. */
    struct link access, length, object;
    /* For FLAW_LOOP: how many more rounds it would take; 0 if that is not known, and ROUNDS_ENDLESS
     * if it was seen to come no nearer to its end. */
    uint64_t rounds_left;
    place_t chooser; /* for FLAW_MEMORY: the call that asks for `block_size` bytes, past wrappers */
    uint32_t link_count, fix_count;
    struct link links[CAUSE_LINKS]; /* each side from the fault backwards */
    struct fix fixes[CAUSE_FIXES];  /* the likeliest first */
    /* The access that the crash is only a victim of, as ASan would have reported it. If it has
     * frames, all of the above is about that access. */
    struct crash stray;
};

/* The fault that the cause is about. */
static inline const struct crash *cause_fault(const struct cause *cause, const struct crash *crash)
{
    return cause->stray.frame_count ? &cause->stray : crash;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared */
#define each_link(name, cause) \
    for (const struct link *name = (cause)->links; name < (cause)->links + (cause)->link_count; \
         name++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Runs the input stepped, and examines the run if it ends in `crash` again. Otherwise, or if the
 * steps do not tell, the flaw is FLAW_UNKNOWN. */
struct error *cause_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         struct cause *ret);
/* Which bug it is by the two places of a sanitizer's report alone, or 0. */
uint64_t cause_reported_identity(const struct crash *crash, struct program *program);
/* Equal for causes that nothing tells apart, whatever their stacks. */
uint64_t cause_signature(const struct cause *cause);
