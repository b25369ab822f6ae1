/* Finds the program that a command starts, and what is set for it: by "env NAME=VALUE" in the
 * command, by its NAME.options, and by variables of igor's own that hold a placeholder. */
#pragma once

#include "target/target.h"

/* Fills in `path`, `program`, `first_word`, `program_word`, `variables` and `flags`. */
struct error *launch_read(struct target *target);
/* Whether the file is a shell, or a program such as env that only starts another. */
bool launch_is_launcher(const char *path);
