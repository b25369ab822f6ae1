/* The default method, as pure functions: it starts from a guess, names the repairs to try, and
 * joins what one repair cured. */
#pragma once

#include "experiment/norms.h"
#include "experiment/repair.h"

/* One crash whose cause was looked for. */
struct sample {
    const struct crash *crash;
    const struct cause *cause;
    uint64_t guess; /* from root_cause_guess() */
};

typedef VEC(struct sample) samples_t;

/* A fix that would serve a sample, and what its repair did there. */
struct attempt {
    size_t sample;
    struct candidate fix;
    bool needs_cure;
    bool is_wanted; /* it is to be tried */
    enum repair_result result;
};

typedef VEC(struct attempt) attempts_t;

/* The crash line, with the callers that are at fault where that line lies in a shared routine. */
uint64_t root_cause_guess(const struct crash *crash, const struct cause *cause,
                          struct program *program);
/* Asks for the points whose norms root_cause_plan() will want. */
void root_cause_list_points(const samples_t *samples, struct norms *ret);
/* Lists each sample's fixes. Those that could join two guesses, and the likeliest of each guess,
 * are wanted on up to `tries` of its samples. */
void root_cause_plan(const samples_t *samples, const struct norms *norms, size_t tries,
                     attempts_t *ret);
/* Gives each sample a label below their number. */
void root_cause_group(const samples_t *samples, const attempts_t *attempts, size_t *labels);
