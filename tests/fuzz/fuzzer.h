#pragma once

#include <stddef.h>
#include <stdint.h>

/* Unlike assert(), also in a build with NDEBUG. */
#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
