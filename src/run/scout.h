/* Finds out which functions of the large modules the inputs run, so that only those are copied.
 * What is found is kept in the user's cache, for the next igor. */
#pragma once

#include "run/workers.h"

/* Chooses the functions that the cache knows to have run. */
void scout_recall(struct target *target, struct module *module);
bool scout_is_needed(const struct target *target);
/* Calls `task` as workers_run() does. Each call should make a traced run, which leaves no trace. If
 * *has_changed, more functions were chosen: block ids from before mean nothing, and the stepped
 * copies must be prepared again. */
struct error *scout_run(struct workers *workers, size_t count, worker_task *task, void *context,
                        bool *has_changed);
