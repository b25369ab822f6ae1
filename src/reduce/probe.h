/* Finds the bytes that decide a crash, by changing them. */
#pragma once

#include "reduce/reduce.h"

/* `ret` gets the bytes whose change stops the crash or makes it another. Within the effort they are
 * single bytes; a large input may keep wider ranges. The caller frees it in any case. */
struct error *probe_input(struct runner *runner, const bytes_t *input,
                          const struct reduce_options *options, ranges_t *ret);
