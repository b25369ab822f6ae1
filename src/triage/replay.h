/* The second stage: each input gets its outcome and its crash. */
#pragma once

#include "triage/work.h"

/* A zeroed one is empty. */
struct replayed {
    input_list_t crashing; /* those that show a bug, by hash */
    struct map crashes;    /* a crash's hash to its known_crash, which the inputs point to */
    size_t disagreements;  /* inputs on which the copy and the untouched binary differed */
};

/* The inputs with the lowest `ranks` run first. */
struct error *replay_inputs(struct engine *engine, inputs_t *inputs, const u64s_t *ranks,
                            struct replayed *ret);
void replayed_free(struct replayed *replayed);
