/* Compilers merge the calls of UBSan's handlers, so a call's own line may be that of any check, or
 * none. The report knows the true position. */
#pragma once

#include "binary/program.h"

/* The place for a check at `position` that reported through `call`: the call itself if that has the
 * position, or the branch that leads there from the position, or else a place known by name only.
 */
place_t check_site_find(struct program *program, place_t call, const struct source_frame *position);
