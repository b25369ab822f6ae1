/* Counts the bits that two bit sets share, with the widest instructions that the processor has. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A set's length in words must be a multiple of this. */
enum { BITS_WORD_MULTIPLE = 8 };

enum bits_level { BITS_PORTABLE, BITS_AVX2, BITS_AVX512 };

typedef size_t bits_counter(const uint64_t *a, const uint64_t *b, size_t words);

/* This processor runs the counters of this level and below. */
enum bits_level bits_best_level(void);
bits_counter *bits_counter_at(enum bits_level level);
