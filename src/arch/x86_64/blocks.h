/* Finds where basic blocks start, and where control can enter the original text. */
#pragma once

#include "arch/x86_64/code.h"

/* Sets STARTS_BLOCK, IS_ENTRY and MAY_BE_ENTRY, and fills code->blocks. */
void blocks_find(struct code *code);
