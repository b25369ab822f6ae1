/* Makes a target ready to run. */
#pragma once

#include "run/run.h"
#include "target/target.h"

/* Starts the target once, and makes its copies. Call while igor has one thread. */
struct error *target_create(const struct target_options *options, struct target **ret);
void target_destroy(struct target *target);

/* Replaces one of a module's copies. `blocks` is as below, and NULL for RUN_TRACED. */
struct error *target_copy(const struct target *target, struct traced_module *traced,
                          enum run_mode mode, const u64s_t *blocks);
/* Makes the copies for RUN_STEPPED and RUN_PATCHED, which cover the functions that hold these
 * blocks. */
struct error *target_prepare_steps(struct target *target, const u64s_t *blocks);
