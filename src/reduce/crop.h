/* The reducer keeps several copies of its input. So a huge one is first cut down to its ends. */
#pragma once

#include "reduce/reduce.h"

static inline bool crop_is_needed(size_t size)
{
    return size > 16 << 20;
}

/* Replaces `ret` with a start of the input, an end or both, that shows the same crash with the same
 * cause and needs no cropping. Leaves it empty if there is none. */
struct error *crop_input(struct runner *runner, const bytes_t *input,
                         const struct reduce_options *options, bytes_t *ret);
