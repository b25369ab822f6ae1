/* Replays a folder's inputs on another build, and compares. It changes nothing in the folder. */
#pragma once

#include "report/verification.h"
#include "target/target.h"

struct verify_options {
    struct target_options target;
    uint64_t workers;
    words_t builds;    /* others beside the target, as NAME=PATH */
    bool only_replays; /* the stored inputs decide: see review.h for the rest */
    bool stops_early;  /* once an input fails as it did, its bug's others are left unrun */
};

/* Fills ret->fates and ret->reviews, for the rows of ret->report, which was loaded from `store`. */
struct error *verify_run(const struct verify_options *options, struct store *store,
                         struct verification *ret);
