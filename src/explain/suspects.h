/* The source lines where a crash's fix most likely goes. */
#pragma once

#include "violation/cause.h"

#include <jansson.h>

/* An array with the first few lines, none next to another. `fault` is cause_fault(). The caller
 * releases the array. */
json_t *suspects_rank(const struct cause *cause, const struct crash *fault,
                      struct program *program);
