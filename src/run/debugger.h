/* The last resort for a stack, when there is neither the agent's nor a sanitizer's: ptrace. */
#pragma once

#include "run/run_limits.h"

/* Follows a process that was started under ptrace, and those that it starts, to their end. Fills
 * `crash` from the last signal equal to crash->signal. Where ptrace is refused, it adds nothing. */
void debugger_find_stack(struct process *process, struct limits limits, struct program *program,
                         struct crash *crash);
