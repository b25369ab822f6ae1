/* Runs the experiments that the default method asks for, each once. `inputs` are those of the
 * samples, in their order. */
#pragma once

#include "triage/work.h"

/* Fills in the norms from the store's passing inputs. */
struct error *experiments_probe(struct engine *engine, const input_list_t *inputs,
                                struct norms *norms);
/* Sets the result of each wanted attempt, as far as the budget goes. */
struct error *experiments_repair(struct engine *engine, const input_list_t *inputs,
                                 const samples_t *samples, attempts_t *attempts);
/* Puts each number that would join two guesses into passing runs. It is refuted unless some crash
 * and none copes: where the program can cope with a number, the users that do not are at fault. */
struct error *experiments_force(struct engine *engine, const input_list_t *inputs,
                                const samples_t *samples, const struct norms *norms,
                                attempts_t *attempts);
