/* What the passing inputs did on the build that was triaged, for a patched one to be held to.
 *
 * The setting "baseline" is {key, sanitizers, inputs}. Each input is {hash, status, blocks, lines,
 * sites}, with `is_leak_free` if that was seen. `lines` gives, for each function on a bug's stack,
 * how many of its lines ran. `sites` has a member for each frame of such a stack whose line ran. */
#pragma once

#include "run/runner.h"
#include "store/store.h"

#define BASELINE_SETTING "baseline"

/* Call once the bugs are stored. Runs nothing if the record is of this build, corpus and bugs. */
struct error *baseline_record(struct store *store, struct runner *runner);
/* Whether the line of a bug's frame ran for a recorded input, and how many of its function did. */
bool baseline_ran_line(const json_t *input, const json_t *frame);
size_t baseline_count_lines(const json_t *input, const json_t *frame);
