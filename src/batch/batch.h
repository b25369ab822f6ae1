/* Work on files, with one output file each and no store: `igor reduce` and `igor trace`. */
#pragma once

#include "inputs/findings.h"
#include "target/target.h"

struct batch_options {
    const char *folder;
    struct target_options target;
    uint64_t workers;
    uint64_t effort, seed;   /* these three are for reducing */
    const char *side_folder; /* or NULL */
};

/* Prints each input's bytes, blocks and edges before and after. */
struct error *batch_reduce(const struct batch_options *options, const struct findings *findings);
struct error *batch_trace(const struct batch_options *options, const struct findings *findings);
