/* Tells a cause in words, with the source's names and the run's values. It says only what the run
 * showed. The caller releases what these return. */
#pragma once

#include "violation/cause.h"

#include <jansson.h>

/* The "diagnosis" of a group's document. `deciding` holds the bytes whose change alters the crash.
 */
json_t *diagnosis_describe(const struct cause *cause, const struct crash *crash,
                           struct program *program, const ranges_t *deciding);
/* An array of {offset, length, value}: the input's bytes that feed the bad value. */
json_t *diagnosis_fields(const struct cause *cause);
/* A word or two for what happens at a link, such as "loaded". It is not to be freed. */
const char *diagnosis_verb(const struct link *link);
