/* Between patches and the output of diff(1). */
#pragma once

#include "fix/workshop.h"

/* Appends the patch in the unified format, for `git apply` and `patch -p1`. */
struct error *diff_print(const struct workshop *workshop, const struct patch *patch, bytes_t *ret);
/* Adds the edits that give a file this text. */
struct error *diff_find_edits(const struct workshop *workshop, const char *file,
                              const bytes_t *text, struct patch *ret);
/* The number of runs of changed lines in what diff_print() gave. */
size_t diff_count_places(const char *diff);
