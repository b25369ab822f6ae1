/* What batch_reduce() and batch_trace() share. */
#pragma once

#include "batch/batch.h"
#include "run/workers.h"

struct batch_files {
    const struct batch_options *options;
    const struct findings *findings;
    strings_t outputs; /* a path for each input */
    struct workers workers;
};

/* Starts the target, and names the outputs after the inputs. Fails if one would replace an input,
 * or a file that igor did not write. Call batch_files_deinit() in any case. */
struct error *batch_files_init(struct batch_files *files, const struct batch_options *options,
                               const struct findings *findings);
void batch_files_deinit(struct batch_files *files);
/* Tells the user, and returns false, if the input cannot be read. */
bool batch_files_read(const struct batch_files *files, size_t index, struct runner *runner,
                      bytes_t *ret);
/* Runs the task for every input, and again if their crashes show more libraries to trace. */
struct error *batch_files_run(struct batch_files *files, const char *stage, worker_task *task,
                              void *context);
