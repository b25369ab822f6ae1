/* Labels that are written in paths, as the bug is in "traces/B07_0013". */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Appends for each path the first match of `pattern`, a Perl or Python regular expression: its
 * first capture group if it has any, else all of it. A path that gives no label is an error. */
struct error *path_labels_find(const char *pattern, const strings_t *paths, strings_t *ret);
