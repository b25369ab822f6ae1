/* A guard is a place and a condition that would stop a bug's inputs before their fault, and no
 * passing input. It is a lead for a fix, and no more. */
#pragma once

#include "violation/cause.h"

/* What is compared. */
enum guard_form {
    GUARD_NONE,
    GUARD_VALUE, /* the subject, with `limit` */
    GUARD_PAIR,  /* the subject, with `other` */
    GUARD_BOUND, /* the subject, with `bound`; from its start, an access of `length` or `width` */
    GUARD_STALE, /* whether the subject points into a block that was freed */
};

enum guard_test {
    GUARD_EQUAL,
    GUARD_ABOVE,
    GUARD_AT_LEAST,
    GUARD_BELOW,
    GUARD_AT_MOST,
    GUARD_OUTSIDE, /* negative, or above */
};

/* Something that the source can name, and where a run shows it. */
struct quantity {
    struct point point; /* only its place and time count */
    struct expression expression;
};

/* What the program itself knows of an object's size. Quantities without a text are not used. */
struct bound {
    struct quantity start, factors[2];
    int64_t scale; /* the last factor */
};

enum { GUARD_CODE_SIZE = 240 };

/* A guard, and how it has done so far. Plain data. */
struct guard {
    enum guard_form form;
    enum guard_test test;
    /* Each is as it last was. One whose size is 0 is not used. */
    struct link subject, other, length;
    struct bound bound;
    struct point later; /* where the guard stands; if its place is 0, it stands at the subject */
    int64_t limit, width;
    bool is_learnt;   /* the limit comes from the runs, and not from the program */
    bool is_late;     /* it stands at the fault, and tells little that the crash does not */
    bool is_unsigned; /* it stopped some input only because a negative number counts as large */
    bool is_cut;      /* of GUARD_NONE: the clock or the budget stopped the search */

    /* For explain/ to set: the condition in C, or nothing; the line where that holds; and whether
     * it holds once that has run, or else before. */
    char code[GUARD_CODE_SIZE];
    struct spot spot;
    bool is_after;

    uint32_t inputs, stopped;  /* of the bug's */
    uint32_t variants_missed;  /* mutants that crash as the bug does, and were not stopped */
    uint32_t passing, reached; /* passing inputs, and those of them that came to its place */
    bool stops_passing;
    /* For a learnt limit: the most extreme value of a passing run, and the least extreme that any
     * crashing run needs. Both are negated for GUARD_BELOW. */
    int64_t passing_most, crashing_least;
};

typedef VEC(struct guard) guards_t;
typedef VEC(struct guard *) guard_list_t; /* does not own them */

/* Leaves it empty if `code` is too long. */
void guard_set_code(struct guard *guard, const char *code);
/* Appends a guard that has not been tried. */
void guards_add(guards_t *guards, struct guard guard);
/* A patch that watches the quantity, which must outlive it. */
struct patch quantity_probe(const struct quantity *quantity);

/* conditions.c: appends the guards that would have stopped this crash, none of them tried yet. */
void guards_propose(const struct cause *cause, const struct crash *crash, struct program *program,
                    guards_t *ret);

/* What one run showed for each guard of a list. */
typedef VEC(struct patch_result) probe_results_t;

/* Runs the input, as often as it takes to watch all the guards, and replaces `seen`. *ret is the
 * last run; or one that did not end as the first did, in which case `seen` is left empty. Of the
 * request, only the input and the limits count, as for bounded_run(). */
struct error *guards_watch(struct runner *runner, const guard_list_t *guards,
                           const struct run_request *request, probe_results_t *seen,
                           const struct run **ret);

/* Whether a guard that was chosen would have stopped the run. */
bool guard_holds(const struct guard *guard, const struct patch_result *seen);
/* Each adds one run to a guard's record. */
void guard_count_input(struct guard *guard, const struct patch_result *seen);
void guard_count_variant(struct guard *guard, const struct patch_result *seen);
void guard_count_passing(struct guard *guard, const struct patch_result *seen);

/* Whether it can still pass its test, which will be on so many of the bug's inputs. */
bool guard_is_viable(const struct guard *guard, size_t inputs);
/* The best of those that passed, with its limit settled; or one of GUARD_NONE. */
struct guard guards_choose(const guards_t *guards);
