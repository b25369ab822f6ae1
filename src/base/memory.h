/* Allocation that cannot fail (running out of memory ends igor), and clean-up at end of scope. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Calls `function(&variable)` when the variable leaves scope. */
#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(free_pointee)
/* Hands over a pointer that AUTO_FREE would otherwise release. */
#define TAKE(pointer) \
    ({ \
        __auto_type taken = (pointer); \
        (pointer) = NULL; \
        taken; \
    })

static inline void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

/* The caller frees what each of these returns. None returns NULL, even for size 0. */
#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xrealloc(void *memory, size_t count, size_t size);
ALLOCATES void *xmemdup(const void *memory, size_t size); /* adds a NUL after the copy */
ALLOCATES char *xstrdup(const char *text);
ALLOCATES __attribute__((format(printf, 1, 2))) char *xformat(const char *format, ...);
ALLOCATES __attribute__((format(printf, 1, 0))) char *xvformat(const char *format, va_list list);
