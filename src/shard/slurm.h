/* Runs a triage's shards as a Slurm job array. The nodes must see the same files. */
#pragma once

#include "triage/triage.h"

struct slurm_request {
    const struct triage_options *options;
    char *const *inputs;
    size_t input_count;
    const char *passing; /* or NULL */
    uint64_t shard_count;
};

/* Waits for all shards, submitting again those that die, and appends their files. */
struct error *slurm_run_shards(const struct slurm_request *request, strings_t *ret);
/* Once they are merged. */
void slurm_remove_parts(const struct slurm_request *request);
