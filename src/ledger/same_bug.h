/* Whether two crashes, perhaps of different builds, are of one bug. Addresses and line numbers move
 * with every edit, so this goes by the kind of error, by functions, and by the text of the line. */
#pragma once

#include "crash/crash.h"

#include <jansson.h>

/* Both are documents with "kind" and "stack". `depth` is the number of frames at fault. */
bool same_bug(const json_t *before, const json_t *after, size_t depth);
/* The same without an input in common, which asks for more: one line, under the same callers. */
bool same_bug_by_stack(const json_t *before, const json_t *after, size_t depth);

/* Whether a later crash, which is at `line` of the function that crashed before, lies below. */
bool same_bug_is_below(const json_t *before, const json_t *after, int line);

/* document_crash(), with the text of the crashing line if the source is as old as the build.
 * `lines` is an object that remembers those texts, for one program and one thread at a time. */
json_t *same_bug_document(const struct crash *crash, struct program *program, json_t *lines);
