/* Finds the functions that a stripped libFuzzer binary calls back, by reading libFuzzer's code. */
#pragma once

#include "elf/image.h"

/* Each takes the address of main(), and returns 0 if it finds nothing. */
uint64_t libfuzzer_find_entry(const struct image *image, uint64_t main);
uint64_t libfuzzer_find_initializer(const struct image *image, uint64_t main);
