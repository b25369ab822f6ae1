/* Runs the experiments that the default method asks for, each once. */
#pragma once

#include "triage/work.h"

/* Fills in the norms from the store's passing inputs. `samples` are those whose points they are. */
struct error *experiments_probe(struct engine *engine, const input_list_t *samples,
                                struct norms *norms);
/* Sets the result of each wanted attempt, as far as the budget goes. */
struct error *experiments_repair(struct engine *engine, const input_list_t *samples,
                                 attempts_t *attempts);
