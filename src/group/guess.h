/* A guess is a set of crashes that nothing seen in their own runs tells apart. */
#pragma once

#include "experiment/table.h"

/* The crash's earliest violation; or if it has none, its line, with the callers that are at fault
 * where that line lies in a shared routine. */
uint64_t guess_line(const struct crash *crash, const struct cause *cause, struct program *program);
/* Equal for faults of one kind. */
uint64_t guess_flaw(const struct sample *sample);
/* Sets the guess and the producer of each sample from the lines of all. */
void guesses_find(samples_t *samples);
