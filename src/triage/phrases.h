/* Pieces of the sentences that tell a group's evidence. The caller frees each that is not const. */
#pragma once

#include "triage/work.h"

#include <jansson.h>

/* The own frame at a depth, or the outermost if the stack is shorter, or NULL. */
const struct source_frame *frame_in(const struct crash *crash, struct program *program,
                                    unsigned depth);
/* The same in the input's crash. */
const struct source_frame *frame_at(const struct input *input, unsigned depth);

char *phrase_frame(const struct source_frame *frame);
char *phrase_place(const struct input *input, place_t place);
char *phrase_flaw(const struct input *input);
/* NULL if the input's cause has no violation before its fault. */
char *phrase_violation(const struct input *input);
/* What the input does at its top frame, as one input would or as several. */
const char *phrase_verb(const struct input *input, bool is_plural);
PRINTF_LIKE(1) json_t *sentence(const char *format, ...);
