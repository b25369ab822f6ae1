/* One input in; outcome, stack and trace out. Each worker has a runner of its own. */
#pragma once

#include "run/prepare.h"
#include "run/run.h"

struct runner;

/* `worker` is below TARGET_MAX_WORKERS. The target must outlive the runner. */
struct runner *runner_create(struct target *target, unsigned worker);
void runner_destroy(struct runner *runner);
struct target *runner_target(const struct runner *runner);
/* Names the user's input that the following runs are about. Any other is igor's own making, and is
 * run only under full confinement. The input file's name ends in `suffix`, such as ".png", which
 * may be NULL. The target's options `suffix` and `input_file` override that. */
void runner_set_input(struct runner *runner, const bytes_t *input, const char *suffix);
/* Makes forked runs abort at the throw with this `throw_number`; 0 undoes that. */
void runner_stop_at_throw(struct runner *runner, uint32_t number);

/* The result belongs to the runner, and lasts until its next run. Fails only if igor itself cannot
 * go on, whatever the target does. */
struct error *runner_run(struct runner *runner, const struct run_request *request,
                         const struct run **ret);
/* During or after a RUN_STEPPED: the instruction that made the step with this `resume`. */
bool runner_locate(const struct runner *runner, uint64_t resume, struct step *ret);
/* The same for the name of the allocator's function at an address; NULL for any other. */
const char *runner_function_at(const struct runner *runner, uint64_t address);
/* A place for whatever a reader of steps keeps from run to run. It starts as NULL, and goes to
 * `destroy` when the stepped copies are replaced, or with the runner. */
void **runner_step_cache(struct runner *runner, void (*destroy)(void *));
/* The blocks of the input's last traced crash, on any runner. 0 if that was short, or is not known.
 */
uint64_t runner_known_length(const struct runner *runner, const bytes_t *input);
/* The number of runs so far. */
uint64_t runner_run_count(const struct runner *runner);
/* Call before the target's stepped copies are replaced. */
void runner_forget_steps(struct runner *runner);
