/* Finds the bytes that decide a crash, by changing them. */
#pragma once

#include "reduce/reduce.h"

struct probe {
    ranges_t deciding;  /* bytes whose change stops the crash or makes it another */
    struct map passing; /* for each block, how many of the changed inputs ran it and passed */
    size_t passing_count;
};

/* Within the effort it narrows down to single bytes; a large input may keep wider ranges. Call
 * probe_free() in any case. */
struct error *probe_input(struct runner *runner, const bytes_t *input,
                          const struct reduce_options *options, struct probe *ret);
void probe_free(struct probe *probe);
/* Counts one passing run's blocks. */
void probe_count_blocks(struct map *counts, const graph_t *graph);
