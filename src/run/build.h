/* Finds out what kind of build a target is: for which fuzzer, and with which sanitizers. */
#pragma once

#include "run/target.h"

/* Fills in what the command and the executable tell. */
void build_recognize(struct target *target);
/* Adds what one of the target's modules tells. */
void build_add_module(struct target *target, const struct module *module);
