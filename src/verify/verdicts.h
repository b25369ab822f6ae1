/* One verification of a project, made of one for each harness that is run. */
#pragma once

#include "report/verification.h"

/* Chooses in `own`, a harness's verification, its groups of the bugs that `whole` has chosen. Tells
 * whether that leaves anything to verify. */
struct error *verdicts_choose(const struct verification *whole, const char *harness,
                              struct verification *own, bool *ret);
/* Moves the results of a harness into `whole`. */
void verdicts_take(struct verification *whole, const char *harness, struct verification *own);
/* Call last. With `needs_all`, no bug is fixed while a harness that was not run still has it. */
void verdicts_finish(struct verification *whole, const strings_t *run, bool needs_all);
