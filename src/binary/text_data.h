/* Hand-written code may keep data among its instructions. The original text of a copied function is
 * overwritten, so a function that holds data must stay as it is. */
#pragma once

#include "binary/code.h"

/* Replaces `ret` with the set of addresses in code sections that the instructions use as data. */
void text_data_find(const struct code *code, u64s_t *ret);
