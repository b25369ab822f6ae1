/* Experiments that need igor's insides, for bench/run. Each prints lines of variant, input and
 * group, unless it says otherwise. */
#pragma once

#include "run/crew.h"

struct lab {
    struct crew crew;
    const char *folder;
    strings_t names; /* of the inputs in it */
};

/* Reads one input, and runs it traced. */
struct error *lab_run(const struct lab *lab, size_t index, struct runner *runner, bytes_t *input,
                      const struct run **ret);

/* The default method without each of its signals, and with other sizes of a crowd. */
struct error *experiment_signals(struct lab *lab);
/* The published clustering with other settings for its second round and its outliers. */
struct error *experiment_splits(struct lab *lab);
/* Prints the mean milliseconds of a fork without the copy, and with it. */
struct error *experiment_cost(struct lab *lab);
