/* What an instruction does to data, and how calls pass it: all that it takes to follow values
 * through a run without knowing the processor. */
#pragma once

#include "arch/x86_64/code.h"

/* General registers are numbered as they are encoded; vector registers follow. */
enum {
    REGISTER_RESULT = 0,
    REGISTER_REMAINDER = 2, /* of a division, and the upper half of a product */
    REGISTER_STACK = 4,
    REGISTER_CALLEE = 11, /* in the step of an indirect call, or of a jump through a global
                             variable: where it leads */

    FIRST_VECTOR = 16,
    VECTOR_COUNT = 16,
    VECTOR_SIZE = 32,
    NO_REGISTER = 0xff,
    ARGUMENT_COUNT = 6,
    CALLER_SAVED = 0x0fc7, /* a bit for each general register that a call may change */
    RED_ZONE = 128,        /* what a function may use below the stack pointer */
};

static const uint8_t ARGUMENT_REGISTERS[ARGUMENT_COUNT] = {7, 6, 2, 1, 8, 9};

/* Which argument, from 0, a call has in the register; ARGUMENT_COUNT for none. */
static inline unsigned effect_argument_in(uint8_t reg)
{
    unsigned number = 0;
    while (number < ARGUMENT_COUNT && ARGUMENT_REGISTERS[number] != reg)
        number++;
    return number;
}

enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_CONSTANT };

struct operand {
    uint8_t kind, size; /* in bytes */
    uint8_t reg;
};

static inline bool operand_is_variable(struct operand operand)
{
    return operand.kind == OPERAND_REGISTER || operand.kind == OPERAND_MEMORY;
}

static inline bool operand_is_general(struct operand operand)
{
    return operand.kind == OPERAND_REGISTER && operand.reg < FIRST_VECTOR;
}

enum operation {
    OPERATION_COPY,
    OPERATION_SELECT, /* one of its two sources, by the flags */
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_ADDRESS, /* of its memory operand */
    OPERATION_SHIFT_LEFT,
    OPERATION_SHIFT_RIGHT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE, /* the first source is the divisor */
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_COMPARE,
    OPERATION_CONDITION,  /* 0 or 1, by the flags */
    OPERATION_COPY_BLOCK, /* as memcpy() with its first two arguments, which it advances */
    OPERATION_FILL_BLOCK, /* the same for memset() */
    OPERATION_OTHER,
};

/* Whether its true result may need more bits than its operands. */
static inline bool operation_is_growing(enum operation operation)
{
    return operation >= OPERATION_ADD && operation <= OPERATION_MULTIPLY &&
           operation != OPERATION_SHIFT_RIGHT;
}

/* How a branch, a select or a condition takes what was compared. */
enum order { ORDER_NONE, ORDER_SIGNED, ORDER_UNSIGNED, ORDER_OVERFLOW };

struct effect {
    uint8_t operation;
    struct operand target, sources[2];
    bool sets_flags;
    uint16_t written; /* a bit for each general register that it changes */
    /* Its memory operand, if `size` is not 0. */
    uint8_t base, index, scale, size;
    bool is_relative; /* the displacement is an address in the module */
    int64_t displacement;
    int64_t constant; /* the value of a constant source */
    uint8_t order;
    bool is_check_trap; /* of a sanitizer that has no runtime; the displacement says which check */
};

void effect_decode(const struct image *image, const struct instruction *instruction,
                   struct effect *ret);

/* Whether a copy to a wider register takes its source as unsigned. */
bool effect_fills_with_zeros(const struct image *image, const struct instruction *instruction);

/* `bias` is the module's, and `registers` are as before the instruction. */
static inline uint64_t effect_address(const struct effect *effect, const uint64_t *registers,
                                      uint64_t bias)
{
    return effect->displacement + (effect->is_relative ? bias : 0) +
           (effect->base == NO_REGISTER ? 0 : registers[effect->base]) +
           (effect->index == NO_REGISTER ? 0 : registers[effect->index] * effect->scale);
}

/* Linux maps programs, heaps and stacks high, except a fixed executable and its heap. */
struct range effect_low_pointers(const struct image *executable);
bool effect_is_pointer(struct range low, uint64_t value);
/* Whether the instruction adds the offset of ASan's shadow memory, or accesses that. */
bool effect_uses_shadow(const struct effect *effect);
