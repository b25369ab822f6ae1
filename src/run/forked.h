/* One run under a fork server. */
#pragma once

#include "run/lanes.h"

/* The input must be in its file already. Fails if the server does; it must then be stopped. */
struct error *forked_run(struct server *server, struct lanes *lanes,
                         const struct run_request *request, struct run *run);
