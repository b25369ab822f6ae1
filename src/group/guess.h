/* A guess is a set of crashes that nothing seen in their own runs tells apart. */
#pragma once

#include "experiment/table.h"

#define SEVERAL UINT64_MAX

/* Keeps under `key` the one value that it was ever given, which is not 0, or else SEVERAL. */
static inline void note_only(struct map *map, uint64_t key, uint64_t value)
{
    uint64_t *seen = map_at(map, key);
    *seen = !*seen || *seen == value ? value : SEVERAL;
}

/* Which bug it is by its earliest violation, or by a sanitizer's report alone; or 0. */
uint64_t guess_identity(const struct crash *crash, const struct cause *cause,
                        struct program *program);
/* The crash's line, with the callers that are at fault where that line lies in a shared routine. */
uint64_t guess_line(const struct crash *crash, const struct cause *cause, struct program *program);
/* Equal for faults of one kind. */
uint64_t guess_flaw(const struct sample *sample);
/* Sets the guess and the producer of each sample from the lines of all. */
void guesses_find(samples_t *samples);
