/* All that runs of one reproducer can tell about its bug. */
#pragma once

#include "reduce/reduce.h"

#include <jansson.h>

struct explanation_request {
    const bytes_t *original, *reduced;
    const struct crash *crash; /* the original's */
    double rate;
    struct reduce_options probing;
};

/* The members of *ret, which the caller releases: "is_reduced" (false if only the original holds
 * up in a plain run), "confirmed", "crash", "report", "allocation_stack", "free_stack", "blocks",
 * "deciding", "excerpts", "fields", "diagnosis", "suspects", "trail" and "graph". */
struct error *explanation_compile(struct runner *runner, const struct explanation_request *request,
                                  json_t **ret);
