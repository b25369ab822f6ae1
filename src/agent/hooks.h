/* The functions of the target's sanitizer. Each is NULL where the target lacks it. */
#pragma once

#include "agent/protocol.h"

#include <stddef.h>

struct hooks {
    void (*asan_on_error)(void);
    const char *(*asan_get_report_description)(void);
    void *(*asan_get_report_address)(void);
    int (*asan_get_report_access_type)(void);
    size_t (*asan_get_report_access_size)(void);
    size_t (*asan_get_alloc_stack)(void *address, void **trace, size_t size, int *thread);
    const char *(*asan_locate_address)(void *address, char *name, size_t name_size, void **start,
                                       size_t *size);
    void (*asan_unpoison_memory_region)(const volatile void *memory, size_t size);
    void (*msan_unpoison)(const volatile void *memory, size_t size);
};

extern struct hooks hooks;

/* Takes those that are exported, and else those that igor found in the executable's symbols. */
void hooks_find(void);
