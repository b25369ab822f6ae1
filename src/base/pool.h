/* Spreads numbered tasks over threads. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* `worker` is below the pool's worker count, and no two tasks run under one number at once. */
typedef struct error *pool_task(void *context, size_t index, unsigned worker);

/* Runs tasks 0 to count - 1, started in that order. No task starts after one has failed or igor
 * was interrupted; the first error is returned. With a `stage` name, progress is shown. */
struct error *pool_run(const char *stage, unsigned workers, size_t count, pool_task *task,
                       void *context);
/* Waits for any other task that has claimed this key. The claim lasts until the calling task ends,
 * or claims another. Outside a task it does nothing. */
void pool_claim(uint64_t key);
/* The number of processors that igor may use. */
unsigned pool_default_workers(void);
