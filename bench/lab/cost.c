#include "lab.h"

#include <stdio.h>

enum { ROUNDS = 10 };

struct error *experiment_cost(struct lab *lab)
{
    TRY(lab_open(lab));
    struct runner *bare = lab->crew.runners[0], *traced = lab->crew.runners[1];
    AUTO_VEC bytes_t input = {0};
    const struct run *run;
    /* A fork server takes the copies that the target has when its first run starts it. */
    size_t copies = lab->crew.target->traced.count;
    lab->crew.target->traced.count = 0;
    struct error *error = lab_run(lab, 0, bare, &input, &run);
    lab->crew.target->traced.count = copies;
    TRY(error);
    size_t runs = ROUNDS * lab->names.count;
    double seconds[2] = {0};
    for (size_t i = 0; i < 2 * runs; i++) {
        TRY(lab_run(lab, i / 2 / ROUNDS, i % 2 ? traced : bare, &input, &run));
        seconds[i % 2] += run->seconds;
    }
    printf("%f %f\n", 1000 * seconds[0] / (double)runs, 1000 * seconds[1] / (double)runs);
    return NULL;
}
