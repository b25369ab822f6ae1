/* The text above the diff in a patch's file. Each line starts with "#", so that no tool takes it
 * for part of the diff. The caller frees the results. */
#pragma once

#include "report/report.h"

/* `patch` has `summary`, `tried` and `cures`. */
char *header_of_patch(const json_t *bug, const json_t *patch);
/* `patches` has the same under the id of each of the bugs. */
char *header_of_all(const json_t *bugs, const json_t *patches);
