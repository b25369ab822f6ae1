/* The runs of an analysis are bounded by their blocks, which are the same on any machine, however
 * busy. The clock is only a backstop, for a run that waits in the kernel or spins in a library. A
 * run that it stops is *cut*: it shows nothing, and what was made of it must not be kept. */
#pragma once

#include "run/runner.h"

/* Past this, a run that is only watched is not worth following. */
enum { BOUNDED_LONG_RUN = 1 << 27 };

/* As runner_run(). A request without a timeout gets the backstop. One with a timeout asks whether
 * the run hangs, so the clock gives its answer, and does not cut it. */
struct error *bounded_run(struct runner *runner, const struct run_request *request,
                          const struct run **ret);
/* The same for judge_until_bug(). */
struct error *bounded_until_bug(struct runner *runner, const struct run_request *request,
                                unsigned tries, const struct run **ret);
/* How many of this thread's runs were cut so far. Work is whole if this is as it was before it. */
size_t bounded_cuts(void);
