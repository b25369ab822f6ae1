/* Spreads numbered tasks over threads. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* `worker` is below the pool's worker count, and no two tasks run under one number at once. */
typedef struct error *pool_task(void *context, size_t index, unsigned worker);

/* Runs tasks 0 to count - 1, started in that order. No task starts after one has failed or igor
 * was interrupted; the first error is returned. With a `stage` name, progress is shown. */
struct error *pool_run(const char *stage, unsigned workers, size_t count, pool_task *task,
                       void *context);
/* The number of processors that igor may use. */
unsigned pool_default_workers(void);
