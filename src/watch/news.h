/* Tells the user what a round of a watch has changed. */
#pragma once

#include "report/report.h"

/* Prints a line for each bug that is new, back or fixed since `before`, which may be zeroed. For
 * the first two it also runs `notify`, a shell command or NULL, with the bug's JSON as input.
 * Clears *is_told if Ctrl-C cut one of those short. */
struct error *news_tell(const struct report *before, const struct report *now, const char *notify,
                        bool *is_told);
