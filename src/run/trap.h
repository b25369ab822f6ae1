#pragma once

#include "run/run.h"

/* A function's checks share one trap, which has the line of any of them, or none. If the run ended
 * in one, this makes the branch that led there the top frame of its crash. */
void trap_find_check(struct run *run, struct program *program);
