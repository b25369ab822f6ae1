/* Hands a request's patches to a server's agent, and reads what they saw. */
#pragma once

#include "run/run.h"
#include "run/server.h"

/* Fills `order` for patching_read(). A patch at a point that has no slot is never hit. */
void patching_write(struct server *server, const struct run_request *request, sizes_t *order);
void patching_read(const struct server *server, const struct run_request *request,
                   const sizes_t *order);
