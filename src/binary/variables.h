/* The source's names for the values that instructions handle, from DWARF. Not thread-safe. */
#pragma once

#include "binary/code.h"

/* The variable or field that the instruction at `address` loads, stores or leaves in register
 * `reg`, such as "row" or "image->width"; NULL if that is not certain. The caller frees it. */
char *variables_name(const struct code *code, uint64_t address, uint8_t reg, bool is_store);
