/* The last resort for a stack, when there is neither the agent's nor a sanitizer's: ptrace. */
#pragma once

#include "run/run_limits.h"

enum sighting {
    SIGHTING_REFUSED, /* ptrace is */
    SIGHTING_NONE,
    SIGHTING_SIGNAL,
};

/* Follows a process that was started under ptrace, and those that it starts, to their end. Fills
 * `crash` from the last signal equal to crash->signal, and tells whether there was one. */
enum sighting debugger_find_stack(struct process *process, struct limits limits,
                                  struct program *program, struct crash *crash);
