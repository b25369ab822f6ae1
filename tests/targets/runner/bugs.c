/* One bug of each kind. Volatile operands keep the compiler from seeing them coming. */
#include "cases.h"

#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static volatile int zero, eight = 8, sink;
static char *volatile pointer;
static char global[8];

KEPT void heap_overflow(void)
{
    pointer = malloc(8);
    pointer[eight] = 1;
}

KEPT void memcpy_overflow(void)
{
    pointer = malloc(4);
    memcpy(global, pointer, eight);
    sink++;
}

KEPT void stack_buffer_overflow(void)
{
    char buffer[8];
    pointer = buffer;
    pointer[eight] = 1;
}

KEPT void global_overflow(void)
{
    pointer = global;
    sink = pointer[eight];
}

KEPT void use_after_free(void)
{
    pointer = malloc(8);
    free(pointer);
    sink = *pointer;
}

/* Named like an allocator's function, but the project's own. */
KEPT void free_node(void)
{
    pointer = malloc(8);
    free(pointer);
    free(pointer);
    sink++;
}

KEPT void bad_free(void)
{
    pointer = calloc(64, 1);
    free(pointer + eight);
    sink++;
}

KEPT void huge_allocation(void)
{
    pointer = malloc((size_t)eight << 50);
}

KEPT void leak(void)
{
    for (int i = 0; i < eight; i++)
        pointer = malloc(24);
    pointer = NULL;
}

KEPT void null_read(void)
{
    pointer = NULL;
    sink = *pointer;
}

KEPT void wild_write(void)
{
    pointer = (char *)0x12345678;
    *pointer = 1;
}

KEPT void noncanonical_read(void)
{
    pointer = (char *)0x4141414141414141;
    sink = *pointer;
}

KEPT void divide(void)
{
    sink = eight / zero;
}

KEPT void bus_error(void)
{
    pointer = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
    sink = *pointer;
}

KEPT void illegal(void)
{
    __asm__ volatile("ud2");
}

KEPT void breakpoint(void)
{
    __asm__ volatile("int3; nop");
}

KEPT void aborts(void)
{
    abort();
}

KEPT void assertion(void)
{
    assert(eight < zero);
}

KEPT void null_call(void)
{
    void (*volatile function)(void) = NULL;
    function();
    sink++;
}

KEPT void wild_call(void)
{
    void (*volatile function)(void) = (void (*)(void))0x12345678;
    function();
    sink++;
}

KEPT void noncanonical_call(void)
{
    void (*volatile function)(void) = (void (*)(void))0x4141414141414141;
    function();
    sink++;
}

KEPT void smash_stack(void)
{
    char buffer[8];
    pointer = buffer;
    memset(pointer, 'A', eight * 16);
    sink++;
}

KEPT int pong(int depth);

KEPT int ping(int depth)
{
    sink = depth < 0 ? 0 : pong(depth + 1);
    return sink;
}

KEPT int pong(int depth)
{
    sink = ping(depth + 1);
    return sink;
}

KEPT void recursion(void)
{
    sink = ping(zero);
}

KEPT void *call_in_thread(void *function)
{
    ((void (*)(void))function)();
    return NULL;
}

static pthread_t start_thread(void (*function)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, call_in_thread, function);
    return thread;
}

KEPT void thread_recursion(void)
{
    pthread_join(start_thread(recursion), NULL);
}

KEPT void thread_null_read(void)
{
    pthread_join(start_thread(null_read), NULL);
}

KEPT void signed_overflow(void)
{
    sink = INT_MAX - zero + eight;
}

KEPT void shift(void)
{
    sink = 1 << eight * 8;
}

KEPT void uninitialized(void)
{
    pointer = malloc(8);
    if (*pointer)
        sink++;
}

static long contested, written;

KEPT void write_first(void)
{
    contested = 1;
    __atomic_store_n(&written, 1, __ATOMIC_RELAXED);
}

/* A relaxed flag fixes the order of the two writes without synchronizing them. */
KEPT void race(void)
{
    pthread_t thread = start_thread(write_first);
    while (!__atomic_load_n(&written, __ATOMIC_RELAXED))
        sched_yield();
    contested++;
    pthread_join(thread, NULL);
}

void run_input(const uint8_t *data, size_t size)
{
    CASE(heap_overflow);
    CASE(memcpy_overflow);
    CASE(stack_buffer_overflow);
    CASE(global_overflow);
    CASE(use_after_free);
    CASE(free_node);
    CASE(bad_free);
    CASE(huge_allocation);
    CASE(leak);
    CASE(null_read);
    CASE(wild_write);
    CASE(noncanonical_read);
    CASE(divide);
    CASE(bus_error);
    CASE(illegal);
    CASE(breakpoint);
    CASE(aborts);
    CASE(assertion);
    CASE(null_call);
    CASE(wild_call);
    CASE(noncanonical_call);
    CASE(smash_stack);
    CASE(recursion);
    CASE(thread_recursion);
    CASE(thread_null_read);
    CASE(signed_overflow);
    CASE(shift);
    CASE(uninitialized);
    CASE(race);
    sink++;
}
