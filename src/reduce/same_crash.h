/* The one definition of "the same crash". A mutant that merely crashes at the same address is often
 * another bug, so it must also agree in kind, calling context and cause, and run no new code. */
#pragma once

#include "origin/origin.h"

struct same_crash {
    struct crash crash;
    u64s_t blocks; /* the set that the original ran */
    struct origin origin;
    struct map tails; /* the endings whose origin has been checked, to whether it agreed */
};

/* `run` is the original's, which is not valid afterwards. Call same_crash_deinit() in any case. */
struct error *same_crash_init(struct same_crash *same, struct runner *runner,
                              const struct run_request *request, const struct run *run);
void same_crash_deinit(struct same_crash *same);

/* Whether the run crashed in the same way at the same site. This much needs no further run. */
bool same_crash_site(const struct same_crash *same, struct program *program, const struct run *run);
/* The full test, for the run that `request` gave. It may run again, which ends `run`'s validity. */
struct error *same_crash_check(struct same_crash *same, struct runner *runner,
                               const struct run_request *request, const struct run *run, bool *ret);
