/* The first stage: the files go into the store. */
#pragma once

#include "inputs/findings.h"
#include "store/store.h"
#include "triage/input.h"

struct collect_options {
    uint64_t workers;
    uint64_t shard, shard_count; /* both 0 for the whole */
};

/* Lists the inputs of this and all earlier triages in `ret`, as not yet run. */
struct error *collect_inputs(struct store *store, const struct findings *findings,
                             struct collect_options options, inputs_t *ret);
