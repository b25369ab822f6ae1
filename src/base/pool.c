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

enum { CLAIM_SLOTS = 251 };

static pthread_mutex_t claims[CLAIM_SLOTS] = {[0 ... CLAIM_SLOTS - 1] = PTHREAD_MUTEX_INITIALIZER};
static _Thread_local pthread_mutex_t *own_claim;
static _Thread_local bool is_in_task;

static void drop_claim(void)
{
    if (own_claim)
        pthread_mutex_unlock(TAKE(own_claim));
}

void pool_claim(uint64_t key)
{
    pthread_mutex_t *claim = &claims[key % CLAIM_SLOTS];
    if (!is_in_task || claim == own_claim)
        return;
    drop_claim();
    pthread_mutex_lock(own_claim = claim);
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    unsigned worker = pool->workers++;
    for (size_t index; !pool->error && (index = pool->next++) < pool->count;) {
        is_in_task = true;
        struct error *error = interrupt_check() ?: pool->task(pool->context, index, worker);
        is_in_task = false;
        drop_claim();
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
