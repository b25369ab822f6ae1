/* The decoder's own view of an instruction. For this folder only. */
#pragma once

#include "arch/x86_64/code.h"

#include <Zydis/Zydis.h>

/* `operands` has room for ZYDIS_MAX_OPERAND_COUNT, or is NULL. */
bool code_decode(const struct image *image, uint64_t address, ZydisDecodedInstruction *decoded,
                 ZydisDecodedOperand *operands);
