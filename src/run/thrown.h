/* Moves a crash back to the exception or the panic that it came from. */
#pragma once

#include "run/server.h"

/* For a forked run that stopped itself, once its crash is read. `stack` has all of its frames. */
void thrown_trace_back(const struct server *server, const u64s_t *stack, struct run *run);
/* For a forked run that exited. Tells whether a Rust panic ended it, and fills in that crash. */
bool thrown_read_exit(const struct server *server, struct run *run);
