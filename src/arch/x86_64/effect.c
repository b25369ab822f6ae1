#include "arch/x86_64/effect.h"

#include "arch/x86_64/decode.h"

static uint8_t register_number(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return whole - ZYDIS_REGISTER_RAX;
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
        return FIRST_VECTOR + (whole - ZYDIS_REGISTER_ZMM0);
    return NO_REGISTER;
}

static enum operation classify(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC:
        return OPERATION_ADD;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_DEC:
        return OPERATION_SUBTRACT;
    case ZYDIS_MNEMONIC_LEA:
        return OPERATION_ADDRESS;
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_IMUL:
        return OPERATION_MULTIPLY;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        return OPERATION_DIVIDE;
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHLX:
        return OPERATION_SHIFT_LEFT;
    case ZYDIS_MNEMONIC_AND:
        return OPERATION_AND;
    case ZYDIS_MNEMONIC_OR:
        return OPERATION_OR;
    case ZYDIS_MNEMONIC_LEAVE:
        return OPERATION_COPY;
    case ZYDIS_MNEMONIC_BSWAP:
    case ZYDIS_MNEMONIC_XCHG:
        return OPERATION_OTHER;
    case ZYDIS_MNEMONIC_STOSB:
    case ZYDIS_MNEMONIC_STOSD:
    case ZYDIS_MNEMONIC_STOSQ:
        return OPERATION_FILL_BLOCK;
    case ZYDIS_MNEMONIC_MOVSB:
    case ZYDIS_MNEMONIC_MOVSQ:
        return OPERATION_COPY_BLOCK;
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        return OPERATION_COMPARE;
    default:
        break;
    }
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP:
        return OPERATION_COPY;
    case ZYDIS_CATEGORY_CMOV:
        return OPERATION_SELECT;
    case ZYDIS_CATEGORY_SHIFT:
        return OPERATION_SHIFT_RIGHT;
    case ZYDIS_CATEGORY_SETCC:
        return OPERATION_CONDITION;
    default:
        return OPERATION_OTHER;
    }
}

static enum order order_of(const ZydisDecodedInstruction *decoded)
{
    ZydisAccessedFlagsMask tested = decoded->cpu_flags ? decoded->cpu_flags->tested : 0;
    return tested & ZYDIS_CPUFLAG_SF   ? ORDER_SIGNED
           : tested & ZYDIS_CPUFLAG_OF ? ORDER_OVERFLOW
           : tested & ZYDIS_CPUFLAG_CF ? ORDER_UNSIGNED
                                       : ORDER_NONE;
}

static void set_memory(const ZydisDecodedOperand *operand, const struct instruction *instruction,
                       struct effect *effect)
{
    effect->base = register_number(operand->mem.base);
    effect->index = register_number(operand->mem.index);
    effect->base = effect->base < FIRST_VECTOR ? effect->base : NO_REGISTER;
    effect->index = effect->index < FIRST_VECTOR ? effect->index : NO_REGISTER;
    effect->scale = operand->mem.scale;
    effect->size = MAX(MIN(operand->size / 8, UINT8_MAX), 1);
    effect->is_relative = operand->mem.base == ZYDIS_REGISTER_RIP;
    effect->displacement = effect->is_relative ? instruction->target : operand->mem.disp.value;

    if (effect->base == REGISTER_STACK && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
        operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        effect->displacement = -effect->size; /* a push */
}

/* OPERAND_NONE for what carries no data of interest: flags, the stack pointer, a second memory. */
static struct operand convert(const ZydisDecodedOperand *operand,
                              const struct instruction *instruction, struct effect *effect)
{
    struct operand converted = {OPERAND_NONE, MIN(operand->size / 8, UINT8_MAX), NO_REGISTER};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        converted.reg = register_number(operand->reg.value);
        bool is_hidden_stack = converted.reg == REGISTER_STACK &&
                               operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
        converted.kind =
            converted.reg == NO_REGISTER || is_hidden_stack ? OPERAND_NONE : OPERAND_REGISTER;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !effect->size) {
        set_memory(operand, instruction, effect);
        converted.kind = OPERAND_MEMORY;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        converted.kind = OPERAND_CONSTANT;
        effect->constant = operand->imm.value.s;
    }
    return converted;
}

/* "xor %eax, %eax" and "sbb %eax, %eax" only look as if they read their register. */
static bool ignores_its_sources(const ZydisDecodedInstruction *decoded, const struct effect *effect)
{
    const struct operand *a = &effect->sources[0], *b = &effect->sources[1];
    return a->kind == OPERAND_REGISTER && b->kind == OPERAND_REGISTER && a->reg == b->reg &&
           (decoded->mnemonic == ZYDIS_MNEMONIC_XOR || decoded->mnemonic == ZYDIS_MNEMONIC_SBB ||
            effect->operation == OPERATION_SUBTRACT ||
            decoded->meta.category == ZYDIS_CATEGORY_LOGICAL_FP ||
            decoded->mnemonic == ZYDIS_MNEMONIC_PXOR);
}

void effect_decode(const struct image *image, const struct instruction *instruction,
                   struct effect *ret)
{
    *ret = (struct effect){OPERATION_OTHER, .base = NO_REGISTER, .index = NO_REGISTER};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!code_decode(image, instruction->address, &decoded, operands))
        return;
    ret->operation = classify(&decoded);
    ret->sets_flags = decoded.cpu_flags && decoded.cpu_flags->modified;
    ret->order = order_of(&decoded);
    ret->is_check_trap = decoded.mnemonic == ZYDIS_MNEMONIC_UD1;
    size_t source_count = 0;
    for (size_t i = 0; i < decoded.operand_count; i++) {
        struct operand operand = convert(&operands[i], instruction, ret);
        bool is_written = operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        /* A copy into part of a vector keeps the rest, but does not depend on it. */
        bool is_read = ret->operation == OPERATION_SELECT ||
                       operands[i].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
                       (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ &&
                        !(is_written && ret->operation == OPERATION_COPY));
        if (!operand.kind)
            continue;
        if (is_written && operand_is_general(operand))
            ret->written |= 1U << operand.reg;
        if (is_written && !ret->target.kind)
            ret->target = operand;
        if (is_read && source_count < COUNT_OF(ret->sources))
            ret->sources[source_count++] = operand;
    }
    if (decoded.mnemonic == ZYDIS_MNEMONIC_INC || decoded.mnemonic == ZYDIS_MNEMONIC_DEC) {
        ret->sources[1] = (struct operand){OPERAND_CONSTANT};
        ret->constant = 1;
    }
    if (ignores_its_sources(&decoded, ret))
        *ret = (struct effect){OPERATION_COPY, ret->target, {{OPERAND_CONSTANT}}, true,
                               ret->written,   NO_REGISTER, NO_REGISTER};
}

struct range effect_low_pointers(const struct image *executable)
{
    struct range extent = executable->extent;
    return (struct range){extent.start, extent.start ? extent.end + (1UL << 30) : 0};
}

bool effect_is_pointer(struct range low, uint64_t value)
{
    bool is_low = value >= low.start && value < low.end;
    return is_low || (value >= 0x500000000000 && value < 0x800000000000);
}

bool effect_uses_shadow(const struct effect *effect)
{
    return effect->displacement == ASAN_SHADOW_OFFSET || effect->constant == ASAN_SHADOW_OFFSET;
}

bool effect_fills_with_zeros(const struct image *image, const struct instruction *instruction)
{
    ZydisDecodedInstruction decoded;
    return code_decode(image, instruction->address, &decoded, NULL) &&
           decoded.mnemonic == ZYDIS_MNEMONIC_MOVZX;
}
