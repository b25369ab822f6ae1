/* 64-bit hashes. They are written to the store, so their values are part of its format. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <xxhash.h>

static inline uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

static inline uint64_t hash_text(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text, strlen(text));
}

static inline uint64_t hash_number(uint64_t seed, uint64_t number)
{
    return hash_bytes(seed, &number, sizeof number);
}
