/* The command's number says which thread goes first. A relaxed flag orders them unknown to TSan. */
#include "commands.h"

#include <pthread.h>
#include <sched.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile long done, limit;
static int turn, first;

APART static void count(void)
{
    if (FIX == 1)
        pthread_mutex_lock(&mutex);
    done = 1;
    if (FIX == 1)
        pthread_mutex_unlock(&mutex);
}

APART static void print_done(void)
{
    pthread_mutex_lock(&mutex);
    result = done;
    pthread_mutex_unlock(&mutex);
}

APART static void reset_done(void)
{
    pthread_mutex_lock(&mutex);
    done = 0;
    pthread_mutex_unlock(&mutex);
}

APART static void set_limit(void)
{
    pthread_mutex_lock(&mutex);
    limit = 5;
    pthread_mutex_unlock(&mutex);
}

APART static void peek_limit(void)
{
    result = limit;
}

APART static void test_limit(void)
{
    result = limit > 3;
}

static void take_turn(int side, void (*action)(void))
{
    while (side != first && !__atomic_load_n(&turn, __ATOMIC_RELAXED))
        sched_yield();
    action();
    __atomic_store_n(&turn, 1, __ATOMIC_RELAXED);
}

static void *work(void *letter)
{
    take_turn(1, *(int *)letter == 'k' ? peek_limit : *(int *)letter == 't' ? test_limit : count);
    return NULL;
}

static void obey(int letter, const unsigned char *number)
{
    pthread_t thread;
    first = *number & 1;
    pthread_create(&thread, NULL, work, &letter);
    take_turn(0, letter == 'p' ? print_done : letter == 'r' ? reset_done : set_limit);
    pthread_join(thread, NULL);
}
