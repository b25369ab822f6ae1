/* The rig on targets/runner/values.c, for the tests of histories, causes and experiments. */
#pragma once

#include "support/rig.h"
#include "violation/cause.h"

/* Starts the rig, with steps in all functions. `compiler` may have options. */
void values_start(const char *compiler);
/* Fails unless the input crashes. */
void values_find_cause(const char *input, struct crash *crash, struct cause *cause);
const char *values_function(place_t place);

static inline bytes_t values_input(const char *text)
{
    return (bytes_t){(uint8_t *)text, strlen(text)};
}
