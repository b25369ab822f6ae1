/* Chooses the inputs that get the expensive work, and lets the others follow them. */
#pragma once

#include "triage/input.h"

enum { LONG_RUN = 17, DOUBLINGS_TO_HALVE = 2 }; /* binary digits in a run's number of blocks */

/* A run that is far longer than another of its stack is seldom worth following. */
static inline bool sample_is_costly(const struct input *input, const struct input *other)
{
    return input->replay.cost > MAX(other->replay.cost, LONG_RUN) + DOUBLINGS_TO_HALVE;
}

/* Replaces `ret` with the inputs, the best to work on first. */
void sample_order(const input_list_t *inputs, input_list_t *ret);

/* Inputs with one stack. */
struct stratum {
    input_list_t candidates; /* those chosen so far come first */
    size_t chosen;
    size_t size; /* in inputs */
};

typedef VEC(struct stratum) strata_t;

/* Inputs are in one stratum if their crash is the same in kind and frames, or with `by_stack`, in
 * its source positions; then only one input of each trace is a candidate. Where some of them have a
 * trace, only those are candidates. */
void strata_build(const input_list_t *inputs, bool by_stack, strata_t *ret);
void strata_free(strata_t *strata);
/* Chooses up to `count` more, each the most unlike those before, and appends them to `ret`. */
void stratum_choose(struct stratum *stratum, size_t count, input_list_t *ret);
/* How alike two inputs' runs are: by how they end, and then as a whole. From 0 to 3. */
double sample_likeness(const struct input *a, const struct input *b);
