/* Edits to an input. They know no format. */
#pragma once

#include "base/random.h"
#include "elf/image.h"

void mutate_delete(bytes_t *bytes, size_t at, size_t size);
/* They are in rising order, and do not overlap. */
void mutate_delete_ranges(bytes_t *bytes, const struct range *ranges, size_t count);

/* Where a file's 32-bit offsets lie. */
enum offsets { OFFSETS_ALIGNED, OFFSETS_LITTLE_ENDIAN, OFFSETS_BIG_ENDIAN, OFFSETS_COUNT };

/* Deletes, and lowers each number that looks like the offset of a later byte. Tells whether there
 * was one. */
bool mutate_delete_with_offsets(bytes_t *bytes, size_t at, size_t size, enum offsets offsets);
/* Text is never blanked. No character means "nothing", and a filler that the program should have
 * rejected would make the input depend on a second bug. */
bool mutate_is_text(const bytes_t *bytes);
/* One to three random edits, most of which delete or simplify. The input does not grow. */
void mutate_randomly(bytes_t *bytes, struct random *random);
/* Whether the mutant is shorter, or has more zeros. */
bool mutate_is_simpler(const bytes_t *mutant, const bytes_t *parent);
