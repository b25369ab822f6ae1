/* Deletes what it can of a row of pieces, from the last to the first. The step doubles while cuts
 * succeed, so a piece that is needed costs one try, and a stretch of n that is not about 2 log n.
 */
#pragma once

#include "elf/image.h"

enum cut_result { CUT_MADE, CUT_FAILED, CUT_STOP };

/* Tries to delete these pieces. Those before them have not moved. */
typedef enum cut_result piece_cutter(void *context, const struct range *pieces, size_t count);

/* Gives up after `patience` failures in a row. */
void gallop(const ranges_t *pieces, size_t patience, piece_cutter *cut, void *context);
