/* Bytes are known to be code only if control can be followed to them. The rest may be data,
 * however it is addressed, so it stays as it is in the original text. If it is code after all, it
 * runs there untraced until it comes to code that is known. */
#pragma once

#include "arch/x86_64/code.h"

/* Fills code->kept. Call when IS_ENTRY marks only the addresses that tables and operands name. */
void reach_find(struct code *code);
