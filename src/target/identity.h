/* What a stored result depends on. The target's identity covers what is known before any run, and
 * its list of used files covers the rest. Both go by content. */
#pragma once

#include "target/target.h"

/* Steps of target_create(), in this order. The second is left out if the agent cannot start. */
void identity_begin(struct target *target);
void identity_add_loaded(struct target *target, const struct agent_modules *loaded);
void identity_finish(struct target *target);

/* The files that the runs so far have used or looked for, as ASCII text to store beside their
 * results. Any thread may call it. The caller frees it. */
char *target_used_files(struct target *target);
/* Tells whether the files in such a listing are still the same, so that its results still hold.
 * If so, they join the target's own list. */
bool target_adopt_used_files(struct target *target, const char *listing);
/* Fails if the executable or a used file has changed since it was first seen. Any thread may. */
struct error *target_check_unchanged(struct target *target);
