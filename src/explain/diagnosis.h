/* Tells a cause in words, with the source's names and the run's values. It says only what the run
 * showed. The caller releases or frees what these return. */
#pragma once

#include "violation/cause.h"

#include <jansson.h>

/* An object with "text", and "steps": the chain from its start to the fault. */
json_t *diagnosis_describe(const struct cause *cause, const struct crash *crash,
                           struct program *program);
/* An array of {offset, length, value}: the input's bytes that feed the bad value. */
json_t *diagnosis_fields(const struct cause *cause);
/* The frame to show for a place, or NULL. For a routine that is inlined in a function at fault it
 * is the call, since the routine serves other callers too. */
json_t *diagnosis_frame(place_t place, const struct cause *cause, const struct crash *crash,
                        struct program *program);
/* The source's name for the link's value, or NULL. */
char *diagnosis_name(const struct link *link, struct program *program);
/* A word or two for what happens at a link, such as "loaded". */
const char *diagnosis_verb(const struct link *link);
