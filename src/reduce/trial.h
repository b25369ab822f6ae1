/* Runs mutants of one input within its effort. The one place that judges a mutant. */
#pragma once

#include "base/random.h"
#include "reduce/reduce.h"
#include "reduce/remedies.h"

struct audit {
    specimens_t lineage; /* the last specimen that is known to be sound, and those adopted since */
    struct remedies remedies;
    bool has_remedies;
    struct map verdicts; /* an ending, to what was found of the causes behind it */
    enum drift worst;    /* that was met; from then on, each specimen is tested for it */
    uint64_t time;       /* of the last audit, in runs */
};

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
    struct audit audit;
    struct specimen last;      /* the original at first, then the latest that was adopted */
    struct specimen confirmed; /* the latest mutant that trial_confirm() passed */
    const struct run *run;     /* of the latest mutant */
};

/* Runs the original. *crashed is false if it showed no bug. Call trial_deinit() in any case. */
struct error *trial_init(struct trial *trial, struct runner *runner, const bytes_t *input,
                         const struct reduce_options *options, bool *crashed);
/* Returns the trial's failure, if it had one. */
struct error *trial_deinit(struct trial *trial);

bool trial_can_go_on(struct trial *trial);
/* Runs a new mutant, and tells whether it crashed at the same site. Then trial->run is its run. */
bool trial_run(struct trial *trial, const bytes_t *mutant);
/* Tells whether that mutant is the same crash in full, and if so makes it trial->confirmed. */
bool trial_confirm(struct trial *trial, enum path_rule rule);
/* Runs, confirms and adopts a simpler mutant, and tells whether all of that went well. */
bool trial_try(struct trial *trial, const bytes_t *mutant, enum path_rule rule);
/* What a stepped run of trial->last counts against the effort. */
uint64_t trial_step_cost(const struct trial *trial);

/* audit.c */

/* Makes a confirmed specimen trial->last, unless it is seen to have drifted. */
bool trial_adopt(struct trial *trial, const struct specimen *specimen);
/* Tests trial->last by experiment. If it has drifted, this falls back to the last specimen that had
 * not, and returns false. */
bool trial_audit(struct trial *trial);
/* The same, if enough runs were made since the last audit to be worth one. */
bool trial_audit_if_due(struct trial *trial);

void specimen_copy(struct specimen *to, const struct specimen *from);
void specimen_free(struct specimen *specimen);
