/* A test target is a table of cases and a driver. The input is the name of the case to run. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
void run_input(const uint8_t *data, size_t size);
#ifdef __cplusplus
}
#endif

/* A function that keeps its frame and its name. */
#define KEPT __attribute__((noinline, used)) static

#define CASE(name) \
    do { \
        if (size == strlen(#name) && !memcmp(data, #name, size)) \
            name(); \
    } while (0)
