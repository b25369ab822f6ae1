/* Finds the records of a binary file. A cut between two of them leaves the rest readable, where a
 * cut anywhere else makes the program take data for lengths. */
#pragma once

#include "run/runner.h"

struct records {
    ranges_t ranges; /* one after another */
    /* The low byte of a number before them that seems to count them, or SIZE_MAX. */
    size_t count_at;
};

/* Runs the input stepped. An instruction that reads the file at rising offsets is in a loop over
 * records. Leaves `ret` without ranges if there is none. The caller frees them. */
struct error *records_trace(struct runner *runner, const bytes_t *input, struct records *ret);
/* The same from the bytes alone: the commonest pair of them may mark one place in each record. */
void records_guess(const bytes_t *input, struct records *ret);
