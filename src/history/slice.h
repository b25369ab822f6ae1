/* A slice is the small part of a history that bears on one crash: the values that it depends on,
 * and the facts about them. It is plain data, which can be read once the run is gone. */
#pragma once

#include "history/lives.h"

/* Of a write that stayed in its object, but ran from an array over a pointer. */
#define KIND_PAST_FIELD "intra-object-overflow"

/* A register that holds an operand of the fault, where a check could still test it. */
struct operand_place {
    struct point point; /* its place is 0 if there is none */
    int64_t value;
};

/* The operands of the instruction that crashed. */
struct fault {
    value_id value;   /* the pointer, or the divisor */
    value_id length;  /* of a call like memcpy(), or 0 */
    uint64_t address; /* the first byte that was out of bounds */
    struct operand_place value_place, length_place;
    struct range object;   /* that the pointer was made from; empty if that is not known */
    value_id refusal;      /* the last test of the call that returned the pointer, as NULL; or 0 */
    value_id unterminated; /* what wrote the last byte of a string that was read past its end */
};

enum check_kind {
    CHECK_NONE,
    CHECK_OTHER,
    CHECK_POINTER, /* its alignment, or the size of its object. Later kinds have operands */
    CHECK_NULL,
    CHECK_TYPE, /* the fault's value is the pointer to the object */
    CHECK_OVERFLOW,
    CHECK_NEGATION,
    CHECK_DIVISOR,
    CHECK_SHIFT,
    CHECK_INDEX,
    CHECK_LENGTH,
    CHECK_RANGE,
    CHECK_CONVERSION,
};

/* A check of UBSan or of control-flow integrity that failed. The slice's crash is then a trap, even
 * if a handler reported it. */
struct check {
    enum check_kind kind;
    value_id operands[2]; /* the likelier culprit first */
    value_id operation;   /* marks the calls that it was made in */
    place_t place;
};

struct slice {
    struct program *program; /* for the source positions of places */
    VEC(struct value) values;
    VEC(struct site) sites;
    VEC(struct context) contexts;
    VEC(struct frame) frames;  /* of the thread that crashed, the outermost first */
    uint32_t last_site;        /* that crashed */
    struct range low_pointers; /* the executable and its heap, where it lies at a low address */

    struct crash crash;
    bool is_of_stray;  /* `crash` is an earlier access, as ASan would have reported it */
    bool is_unwatched; /* no sanitizer checks the target's accesses */
    bool has_gap;      /* the history dropped something for lack of room */
    /* The last instruction before the fault, and how often it had run. */
    place_t arrival;
    uint64_t arrivals;
    struct fault fault;
    struct range block; /* the heap block that the fault's address is taken to belong to */
    struct life_facts lives;
    u32s_t tests;          /* as from history_list_tests() */
    u32s_t range_tests;    /* as from history_list_range_tests() */
    u32s_t odd_tests;      /* as from history_list_odd_tests() */
    u32s_t earlier_blocks; /* some that were allocated before the fault's, with a variable size */
    value_id failed_test;  /* if the program stopped itself */
    struct check check;
};

void slice_free(struct slice *slice);

/* Calls `visit` with each id among the facts, which it may change. */
void slice_visit_facts(struct slice *slice, id_visitor *visit, void *context);

/* The index of the innermost call that was under way both when the value was made and at the crash.
 */
size_t slice_frame(const struct slice *slice, value_id id);
/* Whether the value was made in a call that has returned since. */
bool slice_is_nested(const struct slice *slice, value_id id);
/* Where a call that is under way now stands. */
const struct site *slice_live_site(const struct slice *slice, size_t frame);
/* The index of the call by which a check told a test framework that it had failed, or 0. All from
 * there on only reports, even a listener of the project's own. */
size_t slice_find_reporter(const struct slice *slice);
bool slice_is_pointer(const struct slice *slice, uint64_t bits);
