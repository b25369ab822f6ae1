/* What an instruction does to data, reduced to what it takes to follow one value backwards. */
#pragma once

#include "run/run.h"

/* General registers are numbered as they are encoded; vector registers follow. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, FIRST_VECTOR = 16, NO_REGISTER = 0xff };

enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_CONSTANT };

struct operand {
    uint8_t kind, size; /* in bytes */
    uint8_t reg;
};

static inline bool operand_is_variable(struct operand operand)
{
    return operand.kind == OPERAND_REGISTER || operand.kind == OPERAND_MEMORY;
}

enum operation {
    OPERATION_COPY,
    OPERATION_SELECT, /* cmov */
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_ADDRESS, /* lea */
    OPERATION_SHIFT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_COMPARE,
    OPERATION_OTHER,
};

struct effect {
    enum operation operation;
    struct operand target, sources[2];
    uint64_t written; /* a bit for each register that it changes */
    bool writes_memory;
    /* Its memory operand, if `size` is not 0. */
    uint8_t base, index, scale, size;
    bool is_relative; /* the displacement is an address in the module */
    int64_t displacement;
};

void effect_decode(const struct step *step, struct effect *ret);
uint64_t effect_address(const struct effect *effect, const struct step *step);
