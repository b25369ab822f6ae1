/* What made a crash: the relation that it broke, and the chain of values on each side of that. */
#pragma once

#include "history/slice.h"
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
    /* The line to tell it at. A routine that only hands a value on, such as a reader of bytes or an
     * allocator's wrapper, serves many callers, so this is then its call. */
    struct spot told;
    uint32_t count;  /* how often its instruction ran */
    uint32_t pass;   /* which of those times made the value, from 1 */
    uint32_t time;   /* a later value has a larger one */
    uint32_t offset; /* of LINK_READ in the input */
    uint8_t kind, side;
    uint8_t size; /* of the value in bytes; 0 if it is not known */

    uint8_t user;   /* the link that it went into, or NO_LINK */
    uint8_t depth;  /* of the frame of the crash's stack that was running then */
    bool is_nested; /* it was made in a call that has returned since */
    bool is_main;   /* it lies on its side's main line, along the larger operands */
};

/* What a run did wrong before its fault. Each is true of the run, whatever the program. */
enum violation_kind {
    VIOLATION_AT_FAULT,     /* nothing earlier was seen */
    VIOLATION_WRAP,         /* arithmetic or a conversion lost bits, or changed a sign */
    VIOLATION_UNTERMINATED, /* a string was made without its end */
    VIOLATION_TYPE,         /* an object was held as a type that it is not */
    VIOLATION_STALE,        /* a pointer was kept across the death or the move of its object */
    VIOLATION_COUNT,        /* a count of references was released, or not taken, once too often */
    VIOLATION_UNTESTED,     /* the result of a failed call was stored */
    VIOLATION_UNSET,        /* a variable was left unset */
    VIOLATION_UNLOCKED,     /* an access holds no mutex, and those that it races with do */
    VIOLATION_LOSS,         /* the last reference to a block was lost */
    VIOLATION_KIND_COUNT,
};

/* The arithmetic that lost bits. */
struct wrap {
    uint64_t operands[2], result;
    char sign;    /* '*' or '+'; 0 if it only cut the first operand short */
    uint8_t size; /* of the result; 0 if nothing is known */
};

struct violation {
    enum violation_kind kind;
    /* Made of source positions alone. Crashes with one key are one bug, wherever they fail. With
     * VIOLATION_AT_FAULT it is mostly 0, and the crash goes by the lines of its stack. */
    uint64_t key;
    place_t place, other; /* where it happened; and a second place that it involves, or 0 */
    uint8_t level;        /* of the source frame at `place` */
    uint32_t time;        /* as in a link */
    char names[2][64];    /* for VIOLATION_TYPE: what the object is, and what it was held as */
    bool is_test;         /* for VIOLATION_WRAP: the place is a test that the number misled */
    bool is_release;      /* for VIOLATION_COUNT: one too many; else the place takes none */
    struct wrap wrap;
};

enum action {
    ACTION_CONSTRAIN, /* a value: a bad one is replaced by a harmless one */
    ACTION_GROW,      /* an object */
    ACTION_KEEP,      /* an object alive */
    ACTION_COUNT,
};

/* A place where a fix might go, with a patch that stands in for it. */
struct candidate {
    uint64_t key; /* equal for the crashes that it would serve */
    place_t place;
    enum action action;
    struct patch patch; /* its place is 0 if there is none */
    uint64_t line;      /* of the patch. A compiler may make several points of one line */
};

/* A change to a count of references. */
struct count_change {
    struct spot spot;
    bool is_release;
};

enum { CAUSE_LINKS = 64, CAUSE_CANDIDATES = 8, CAUSE_CHANGES = 6 };
#define ROUNDS_ENDLESS UINT64_MAX

/* Plain data, which encoding.c stores. */
struct cause {
    enum flaw flaw;
    struct violation violation; /* the earliest */
    unsigned depth;             /* how many source frames of the stack are at fault, >= 1 */
    unsigned helpers; /* how many of them are too plain to hold a check, like a byte reader */
    bool has_gap;     /* a chain was lost before its end, for lack of room */
    bool is_too_long; /* the run has more blocks than are stepped */
    bool is_cut;      /* the clock or the budget stopped the search. Such a cause is never stored */
    place_t test;     /* the branch that failed, for FLAW_CONDITION */
    /* For FLAW_FREED, or 0: where the pointer was taken or stored before the block was freed, and
     * the call, in a frame of the crash's stack, during which it was. */
    place_t taken, freeing_call;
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
    struct link passed; /* the last test of the bad number's range, or one whose size is 0 */
    place_t refusal;    /* for FLAW_NULL: the test after which a call returned it, or 0 */
    struct count_change changes[CAUSE_CHANGES]; /* the last of a freed object; the rest are zeros */
    /* For FLAW_LOOP: how many more rounds it would take; 0 if that is not known, and ROUNDS_ENDLESS
     * if it was seen to come no nearer to its end. */
    uint64_t rounds_left;
    place_t chooser; /* for FLAW_MEMORY: the call that asks for `block_size` bytes, past wrappers */
    uint32_t link_count, candidate_count;
    struct link links[CAUSE_LINKS];                /* each side from the fault backwards */
    struct candidate candidates[CAUSE_CANDIDATES]; /* the likeliest first */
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
#define each_candidate(name, cause) \
    for (const struct candidate *name = (cause)->candidates; \
         name < (cause)->candidates + (cause)->candidate_count; name++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Runs the input stepped, and examines the run if it ends in `crash` again. Otherwise, or if the
 * steps do not tell, the flaw is FLAW_UNKNOWN. */
struct error *cause_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         struct cause *ret);
/* For a hang in a loop, gives as much of its cause as grouping needs, with no run. Else false. */
bool cause_name_loop(const struct crash *crash, struct program *program, struct cause *ret);
/* Works out the cause of a fault, a division by zero or a failed test from its slice alone. */
void cause_examine(const struct slice *slice, struct cause *ret);
/* The link on the way of the fault's pointer that was made at a place, or NULL. */
const struct link *cause_link_at(const struct cause *cause, place_t place);
/* Where the fault is in the source. */
struct spot cause_site(const struct cause *cause, const struct crash *fault,
                       struct program *program);
/* Which bug it is by the two places of a sanitizer's report alone, or 0. */
uint64_t cause_reported_identity(const struct crash *crash, struct program *program);
/* Equal for causes that nothing tells apart, whatever their stacks. */
uint64_t cause_signature(const struct cause *cause);
