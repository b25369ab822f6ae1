/* Of a large module, only the functions that run are decoded and copied. The rest run as they are.
 * `own` is all of the module's own functions, and `chosen` is a set of their starts. */
#pragma once

#include "agent/protocol.h"
#include "elf/image.h"

typedef VEC(struct agent_trap) traps_t;

/* Whether there is so much code that choosing pays. */
bool choice_is_needed(const ranges_t *own);
/* Replaces `ret` with a trap for each function that is not chosen. */
void choice_list_traps(const struct image *image, const ranges_t *own, const u64s_t *chosen,
                       traps_t *ret);
/* Adds the functions that hold these addresses, with the parts that compilers have split off. */
void choice_add(const struct image *image, const ranges_t *own, const u64s_t *addresses,
                u64s_t *chosen);
/* Replaces `ret` with the chosen functions. */
void choice_list_functions(const ranges_t *own, const u64s_t *chosen, ranges_t *ret);
