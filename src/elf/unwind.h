/* What a module's unwind tables say about its code. They survive stripping. */
#pragma once

#include "elf/image.h"

/* Appends the bounds of the functions that they describe, which is nearly all. */
void unwind_functions(const struct image *image, ranges_t *ret);
/* Appends the addresses at which exceptions enter functions. */
void unwind_landing_pads(const struct image *image, u64s_t *ret);
