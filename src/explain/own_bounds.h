/* Guards with the program's own bound: a variable, or a product of two, that is in scope and has
 * the size of the object that was overrun. */
#pragma once

#include "experiment/guard.h"
#include "explain/names.h"

/* Runs `input`, whose cause it is, to read the variables. Appends guards that have their code. */
struct error *own_bounds_propose(struct runner *runner, const bytes_t *input,
                                 const struct cause *cause, const struct crash *crash,
                                 struct namer *namer, guards_t *ret);
