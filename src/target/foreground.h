/* Runs a debugger on the user's terminal, confined together with the target that it starts. */
#pragma once

#include "base/error.h"

/* Runs `line` with bash, and waits. `folder` is where it goes to run the target. *ret is its exit
 * status, as a shell would give it. */
struct error *foreground_run(const char *line, const char *folder, bool is_unconfined, int *ret);
