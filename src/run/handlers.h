/* A target's crash handler may recover, so it has to run. But most only print a stack, which is
 * slow, and adds their code to the trace. So at each stack it runs until it has let the target die
 * once. */
#pragma once

#include "run/run.h"
#include "run/server.h"

/* Before a run. */
void handlers_write(struct server *server);
/* After it. Sets run->ran_handler. */
void handlers_read(const struct server *server, struct run *run);
