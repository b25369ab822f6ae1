/* The table of evidence: for each candidate, what its patch did to each crash that proposed it. */
#pragma once

#include "experiment/norms.h"
#include "experiment/repair.h"

/* One crash whose cause was looked for. */
struct sample {
    const struct crash *crash;
    const struct cause *cause;
    uint64_t identity;        /* from guess_identity() */
    uint64_t line;            /* from guess_line() */
    bool is_doubted;          /* what cured another sample did not cure it, so it gets every try */
    uint64_t guess, producer; /* from guesses_find() */
};

typedef VEC(struct sample) samples_t;

/* One cell of the table. */
struct attempt {
    size_t sample;
    struct candidate candidate;
    /* For a candidate that is only a number on the way to the fault: what it was. Shrinking almost
     * any number cures a crash, so such a candidate has more to prove. */
    bool is_number;
    int64_t number;
    bool is_wanted; /* it is to be tried */
    enum repair_result result;
    bool is_refuted; /* passing runs showed that the number is not what is wrong */
};

typedef VEC(struct attempt) attempts_t;

/* Asks for the points whose norms table_plan() will want. */
void table_list_points(const samples_t *samples, struct norms *ret);
/* Lists each sample's candidates. Those that could join two guesses, and the likeliest of each
 * sample, are wanted on up to `tries` samples of a guess. */
void table_plan(const samples_t *samples, const struct norms *norms, size_t tries, attempts_t *ret);
/* Appends the index of one attempt for each number that cured two guesses: that whose number is
 * the least wrong. */
void table_list_shared_numbers(const samples_t *samples, const attempts_t *attempts, sizes_t *ret);
