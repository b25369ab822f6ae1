/* Tells a guard in the source's terms. */
#pragma once

#include "experiment/guard.h"
#include "explain/names.h"

#include <jansson.h>

/* Sets the guard's code, where the source has words for it; else leaves that empty. Call it again
 * once a learnt limit is settled. */
void guard_write_code(struct guard *guard, struct namer *namer);
/* The "guard" of a group's document, or null if it has no code. The caller releases it. */
json_t *guard_describe(const struct guard *guard, struct program *program);
/* A sentence on how the subject of a GUARD_VALUE that held is in passing runs, or null. The caller
 * releases it. */
json_t *guard_tell_norm(const struct guard *guard, struct namer *namer, const struct crash *crash);
