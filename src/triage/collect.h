/* The first stage: the files go into the store. */
#pragma once

#include "inputs/findings.h"
#include "store/store.h"
#include "triage/input.h"

struct collect_options {
    uint64_t workers;
    uint64_t shard, shard_count; /* both 0 for the whole */
};

/* Keeps the files that a fuzzer saved or the user named, and holds the others: see store/files.h.
 */
struct error *collect_files(struct store *store, const struct findings *findings,
                            struct collect_options options);
/* Lists the inputs of this and all earlier triages in `ret`, as not yet run. */
struct error *collect_inputs(struct store *store, inputs_t *ret);
/* After a replay, even an unfinished one. */
struct error *collect_keep_findings(struct store *store, const inputs_t *inputs);
/* Once the command is known to be right. Such files may then go without a word. */
struct error *collect_dismiss_passed(struct store *store, const input_list_t *judged);
