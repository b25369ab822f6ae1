/* The one definition of "the same crash". A mutant that merely crashes at the same address is often
 * another bug, so it must also agree in kind, calling context and cause, and take no new path. */
#pragma once

#include "violation/cause.h"

enum path_rule {
    PATH_KNOWN,
    /* For the cut of a whole statement or token. That makes an interpreter take new paths all the
     * time, as for a name that is no longer defined, and seldom makes the text ill-formed. */
    PATH_ANY,
};

struct same_crash {
    struct crash crash;
    struct cause cause;
    u64s_t edges, blocks; /* the sets that the original ran, and the detours that were allowed */
    u64s_t functions;     /* the set of hashes of the names of the functions at fault */
    struct map endings;   /* those whose cause has been traced, to whether it agreed */
};

/* `run` is the original's, which is not valid afterwards. `cause` is traced if it is NULL. Call
 * same_crash_deinit() in any case. */
struct error *same_crash_init(struct same_crash *same, struct runner *runner,
                              const struct run_request *request, const struct run *run,
                              const struct cause *cause);
void same_crash_deinit(struct same_crash *same);

/* Equal for runs that came to their crash in the same way. They mostly have one cause. */
uint64_t same_crash_ending(const struct run *run);
/* Whether the run crashed in the same way at the same site. This much needs no further run. */
bool same_crash_site(const struct same_crash *same, struct program *program, const struct run *run);
bool same_crash_takes_new_path(const struct same_crash *same, struct program *program,
                               const graph_t *graph);
void same_crash_allow_path(struct same_crash *same, const graph_t *graph);
/* Whether the cause agrees, for the run that `input` gave. It is traced once for each way of
 * ending, which ends `run`'s validity. */
struct error *same_crash_check_cause(struct same_crash *same, struct runner *runner,
                                     const bytes_t *input, const struct run *run, bool *ret);
