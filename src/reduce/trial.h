/* Runs mutants of one input within its effort. The one place that judges a mutant. */
#pragma once

#include "base/random.h"
#include "reduce/reduce.h"
#include "reduce/same_crash.h"

struct trial {
    struct runner *runner;
    const struct reduce_options *options;
    struct run_request request;
    struct same_crash same;
    struct random random;
    struct map tried;     /* the hashes of the mutants so far */
    uint64_t runs, limit; /* a phase may lower the limit below the effort */
    struct error *error;  /* the first failure; it ends the trial */
    uint64_t surcharge;   /* on the cost of each run */
    bool was_cut;
    struct specimen last;  /* the original at first, then the mutant that trial_confirm() passed */
    const struct run *run; /* of the latest mutant */
};

/* Runs the original. *crashed is false if it showed no bug. Call trial_deinit() in any case. */
struct error *trial_init(struct trial *trial, struct runner *runner, const bytes_t *input,
                         const struct reduce_options *options, bool *crashed);
/* Returns the trial's failure, if it had one. */
struct error *trial_deinit(struct trial *trial);

bool trial_can_go_on(struct trial *trial);
/* Runs a new mutant, and tells whether it crashed at the same site. Then trial->run is its run. */
bool trial_run(struct trial *trial, const bytes_t *mutant);
/* Tells whether that mutant is the same crash in full, and if so makes it trial->last. */
bool trial_confirm(struct trial *trial);

void specimen_copy(struct specimen *to, const struct specimen *from);
void specimen_free(struct specimen *specimen);
