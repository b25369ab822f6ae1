#include "base/pool.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct pool {
    pool_task *task;
    void *context;
    size_t count;
    struct progress *progress;
    atomic_size_t next;
    atomic_uint workers;
    struct error *_Atomic error;
};

static void *work(void *argument)
{
    struct pool *pool = argument;
    unsigned worker = pool->workers++;
    for (size_t index; !pool->error && (index = pool->next++) < pool->count;) {
        struct error *error = interrupt_check() ?: pool->task(pool->context, index, worker);
        struct error *none = NULL;
        if (error && !atomic_compare_exchange_strong(&pool->error, &none, error))
            error_destroy(error);
        progress_step(pool->progress);
    }
    return NULL;
}

struct error *pool_run(const char *stage, unsigned workers, size_t count, pool_task *task,
                       void *context)
{
    struct pool pool = {.task = task, .context = context, .count = count};
    if (stage && count)
        pool.progress = progress_begin(stage, count);
    AUTO_FREE pthread_t *threads = xcalloc(workers, sizeof *threads);
    size_t started = 0;
    /* The calling thread works too, so a refused thread only costs time. */
    while (started + 1 < MIN(workers, count) &&
           !pthread_create(&threads[started], NULL, work, &pool))
        started++;
    work(&pool);
    while (started)
        pthread_join(threads[--started], NULL);
    progress_end(pool.progress);
    return pool.error;
}

unsigned pool_default_workers(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) ? 1 : CPU_COUNT(&set);
}
