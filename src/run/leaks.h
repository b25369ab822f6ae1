/* LeakSanitizer reports all of a run's leaks at once, the largest first. This picks the one that
 * the input is to answer for. */
#pragma once

#include "run/plain.h"

enum { LEAK_FRAMES = 32 };

/* Where a lost block was allocated. */
struct leak {
    bool is_direct;
    size_t frame_count;
    place_t frames[LEAK_FRAMES]; /* own code only */
};

typedef VEC(struct leak) leaks_t;

/* Appends those that the run's report lists. */
void leaks_parse(const struct run *run, struct program *program, leaks_t *ret);

/* The leaks that the target has whatever its input. A zeroed one has not been measured yet. */
struct usual_leaks {
    struct map stacks;
    bool is_measured;
};

/* For a plain run that ended in a leak: gives its crash the stack of the most telling one. It may
 * run the target again, so that the input file holds something else afterwards. */
struct error *leaks_choose(struct usual_leaks *usual, const struct plain_spec *spec,
                           const struct run_request *request, struct run *run);
