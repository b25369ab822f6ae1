/* One run under a fork server. */
#pragma once

#include "run/lanes.h"

/* The input must be in its file already. Fails if the server does; it must then be stopped.
 * Sets `is_void` if a resident could not finish the run. Then write the input and call again with
 * it still set, which makes a fork. */
struct error *forked_run(struct server *server, struct lanes *lanes,
                         const struct run_request *request, struct run *run, bool *is_void);
/* Lets the server's starter run, and keeps its trace and output. Tells whether it still lives.
 * `end` gets its last message. */
bool forked_start_up(struct server *server, struct lanes *lanes, struct agent_message *end);
/* Whether the user wants every run to be a fork from main(). */
bool forked_always(void);
