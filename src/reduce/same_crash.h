/* The one definition of "the same crash". A mutant that merely crashes at the same address is often
 * another bug, so it must also agree in kind, calling context and cause, and take no new path. */
#pragma once

#include "cause/cause.h"

struct same_crash {
    struct crash crash;
    struct cause cause;
    u64s_t edges, blocks; /* the sets that the original ran */
    u64s_t functions;     /* the set of hashes of the names of the functions at fault */
    struct map endings;   /* those whose cause has been traced, to whether it agreed */
    bool is_careful;      /* trace the cause of every mutant, not once for each way of ending */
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
/* Traces the cause of an input that has passed the full test, whatever was assumed of it there. */
struct error *same_crash_recheck(const struct same_crash *same, struct runner *runner,
                                 const bytes_t *input, bool *ret);
