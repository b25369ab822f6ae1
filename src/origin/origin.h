/* What made a crash: the value at fault, and where in the program it went wrong. */
#pragma once

#include "run/runner.h"

/* The store holds these numbers: append only. */
enum flaw {
    FLAW_UNKNOWN,
    FLAW_NULL,
    FLAW_BOUNDS,     /* a pointer, index or length out of range */
    FLAW_ERROR_CODE, /* a negative constant, used as an index or length */
    FLAW_UNSET,      /* a pointer variable that was never set */
    FLAW_FREED,
    FLAW_DIVISOR,
    FLAW_CONDITION, /* the program stopped itself */
    FLAW_WILD,      /* a pointer that is garbage */
    FLAW_COUNT,
};

enum waypoint_kind {
    WAYPOINT_PASSED,
    WAYPOINT_RETURNED,
    WAYPOINT_LOADED,
    WAYPOINT_STORED,
    WAYPOINT_ADDED,
    WAYPOINT_SET,
    WAYPOINT_NOT_SET,
    WAYPOINT_FREED,
    WAYPOINT_TESTED,
    WAYPOINT_KIND_COUNT,
};

struct waypoint {
    place_t place;
    uint64_t kind;
};

enum { ORIGIN_WAYPOINTS = 8, ORIGIN_UNCHECKED = 8 };

/* Plain data. The hashes identify source positions, and are 0 where there is none. */
struct origin {
    enum flaw flaw;
    unsigned depth;     /* how many source frames of the stack the value came down through, >= 1 */
    bool is_blind;      /* the crashing routine was handed a bare pointer: it could not check */
    bool is_conclusive; /* `source` alone names the bug, wherever the crash then happens */
    bool is_in_helper;  /* the crashing routine is too plain to hold a check, like a byte reader */
    bool producer_fills_table;
    uint64_t source;   /* where the value went wrong, or the test that failed */
    uint64_t intake;   /* the very instruction that fetched the offending offset */
    uint64_t function; /* the caller that added that offset, by its name */
    uint64_t producer; /* where the offending number entered the crashing code */
    uint64_t stretch;  /* the straight run of code in which a cursor left its buffer */
    uint64_t object;   /* where that buffer was allocated */
    uint64_t wrapped;  /* the latest test, by the code at fault, of a number below zero */
    uint64_t unchecked[ORIGIN_UNCHECKED];        /* calls whose NULL result was still pending */
    struct waypoint waypoints[ORIGIN_WAYPOINTS]; /* for people: latest first, until place 0 */
};

/* Runs the input stepped, and examines the run if it ends in `crash` again. Otherwise, or if the
 * steps do not tell, the flaw is FLAW_UNKNOWN. */
struct error *origin_trace(struct runner *runner, const bytes_t *input, const struct crash *crash,
                           struct origin *ret);
