/* One run under a fork server. */
#pragma once

#include "run/lanes.h"

struct forked_options {
    enum shortcut shortcut; /* the quickest that it may use. SHORTCUT_NONE uses the server up */
    uint64_t fatal_stack;   /* where the target's crash handler is to be skipped, or 0 */
    uint32_t last_throw;    /* as in runner_stop_at_throw() */
};

/* The input must be in its file already. Fails if the server does; it must then be stopped.
 * Sets `is_void` if a resident could not finish the run. Then write the input, and ask for a fork.
 */
struct error *forked_run(struct server *server, struct lanes *lanes,
                         const struct run_request *request, struct forked_options options,
                         struct run *run, bool *is_void);
