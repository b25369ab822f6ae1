/* LeakSanitizer reports all of a run's leaks at once, the largest first. This picks the one that
 * the input is to answer for. */
#pragma once

#include "run/plain.h"

/* The leaks that the target has whatever its input. A zeroed one has not been measured yet. */
struct usual_leaks {
    struct map stacks;
    bool is_measured;
};

/* For a plain run that ended in a leak: gives its crash the stack of the most telling one. It may
 * run the target again, so that the input file holds something else afterwards. */
struct error *leaks_choose(struct usual_leaks *usual, const struct plain_spec *spec,
                           const struct run_request *request, struct run *run);
