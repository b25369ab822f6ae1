/* Bytes that control does reach may be read as well: code can read itself, and data can follow a
 * call. The original text of a copied function is overwritten, so such a function is not copied.
 * For the bytes that control does not reach, see reach.h. */
#pragma once

#include "arch/x86_64/code.h"

/* Replaces `ret` with the set of addresses in code sections that the instructions use as data. */
void text_data_find(const struct code *code, u64s_t *ret);
