/* The pipes that carry what a target prints. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* The caller closes both ends. */
struct error *output_open(int *ours, int *theirs);
/* Appends what is waiting in the pipe, and closes it at its end. Of a flood it keeps the end, and
 * the start of the last report of each kind. */
void output_read(int *fd, bytes_t *output);
