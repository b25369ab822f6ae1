/* Tells a guard in the source's terms. */
#pragma once

#include "experiment/guard.h"

#include <jansson.h>

/* Whether the source has a name for each of the guard's values. */
bool guard_has_names(const struct guard *guard, struct program *program);
/* The "guard" of a group's document, or NULL if there is none. The caller releases it. */
json_t *guard_describe(const struct guard *guard, const struct cause *cause,
                       const struct crash *crash, struct program *program);
/* Adds to a diagnosis how the subject of a GUARD_VALUE that held is in passing runs. */
void guard_tell_norm(const struct guard *guard, const struct crash *crash, struct program *program,
                     json_t *diagnosis);
