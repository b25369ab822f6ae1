/* What the passing inputs did on the build that was triaged, for a patched one to be held to.
 *
 * The setting "baseline" is {key, sanitizers, inputs, code}. Each input is {hash, status, blocks,
 * lines, sites}, with `is_leak_free` if that was seen. `lines` gives, for each function on a bug's
 * stack, how many of its lines ran. `sites` has a member for each frame of such a stack whose line
 * ran. `code` gives, for every function, the lines that the accepted inputs ran, in order. */
#pragma once

#include "explain/sources.h"
#include "run/runner.h"
#include "store/store.h"

#define BASELINE_SETTING "baseline"

/* A line of `code` is an array of these: its number, its key, and the first input to run it. */
enum { BASELINE_LINE, BASELINE_KEY, BASELINE_INPUT };

/* Call once the bugs are stored. Runs nothing if the record is of this build, corpus and bugs. */
struct error *baseline_record(struct store *store, struct runner *runner);
/* Whether the line of a bug's frame ran for a recorded input, and how many of its function did. */
bool baseline_ran_line(const json_t *input, const json_t *frame);
size_t baseline_count_lines(const json_t *input, const json_t *frame);
/* Names a line by its function and its text, which an edit elsewhere keeps. 0 without a source. */
uint64_t baseline_line_key(source_files_t *files, const struct source_frame *frame);
/* Whether a source file is as the target was built from it, going by their times. */
bool baseline_is_current(const struct target *target, const char *file);
/* Whether a RUN_LEAKS that passes shows that there is no leak. */
bool baseline_sees_leaks(const struct target *target);
