#include "origin/effect.h"

static uint8_t register_number(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return whole - ZYDIS_REGISTER_RAX;
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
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
    case ZYDIS_CATEGORY_ROTATE:
        return OPERATION_SHIFT;
    default:
        return OPERATION_OTHER;
    }
}

static void set_memory(const ZydisDecodedOperand *operand, const struct step *step,
                       struct effect *effect)
{
    effect->base = register_number(operand->mem.base);
    effect->index = register_number(operand->mem.index);
    effect->base = effect->base < FIRST_VECTOR ? effect->base : NO_REGISTER;
    effect->index = effect->index < FIRST_VECTOR ? effect->index : NO_REGISTER;
    effect->scale = operand->mem.scale;
    effect->size = MAX(MIN(operand->size / 8, UINT8_MAX), 1);
    effect->is_relative = operand->mem.base == ZYDIS_REGISTER_RIP;
    effect->displacement =
        effect->is_relative ? step->instruction->target : operand->mem.disp.value;
    effect->writes_memory = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (effect->base == RSP && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
        effect->writes_memory)
        effect->displacement = -effect->size; /* a push */
}

/* OPERAND_NONE for what carries no data of interest: flags, the stack pointer, a second memory. */
static struct operand convert(const ZydisDecodedOperand *operand, const struct step *step,
                              struct effect *effect)
{
    struct operand converted = {OPERAND_NONE, MIN(operand->size / 8, UINT8_MAX), NO_REGISTER};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        converted.reg = register_number(operand->reg.value);
        bool is_hidden_stack =
            converted.reg == RSP && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
        converted.kind =
            converted.reg == NO_REGISTER || is_hidden_stack ? OPERAND_NONE : OPERAND_REGISTER;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !effect->size) {
        set_memory(operand, step, effect);
        converted.kind = OPERAND_MEMORY;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        converted.kind = OPERAND_CONSTANT;
    }
    return converted;
}

/* "xor %eax, %eax" and "sbb %eax, %eax" only look as if they read their register. */
static bool ignores_its_sources(const ZydisDecodedInstruction *decoded, const struct effect *effect)
{
    const struct operand *a = &effect->sources[0], *b = &effect->sources[1];
    return a->kind == OPERAND_REGISTER && b->kind == OPERAND_REGISTER && a->reg == b->reg &&
           (decoded->mnemonic == ZYDIS_MNEMONIC_XOR || decoded->mnemonic == ZYDIS_MNEMONIC_SBB ||
            effect->operation == OPERATION_SUBTRACT || a->reg >= FIRST_VECTOR);
}

void effect_decode(const struct step *step, struct effect *ret)
{
    *ret = (struct effect){OPERATION_OTHER, .base = NO_REGISTER, .index = NO_REGISTER};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!code_decode(step->module->image, step->instruction->address, &decoded, operands))
        return;
    ret->operation = classify(&decoded);
    size_t source_count = 0;
    for (size_t i = 0; i < decoded.operand_count; i++) {
        struct operand operand = convert(&operands[i], step, ret);
        bool is_written = operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        bool is_read = operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ ||
                       ret->operation == OPERATION_SELECT;
        if (!operand.kind)
            continue;
        if (is_written && operand.kind == OPERAND_REGISTER)
            ret->written |= 1UL << operand.reg;
        if (is_written && !ret->target.kind)
            ret->target = operand;
        if (is_read && source_count < COUNT_OF(ret->sources))
            ret->sources[source_count++] = operand;
    }
    if (ignores_its_sources(&decoded, ret))
        *ret = (struct effect){OPERATION_COPY, ret->target,         {{OPERAND_CONSTANT}},
                               ret->written,   .base = NO_REGISTER, .index = NO_REGISTER};
}

uint64_t effect_address(const struct effect *effect, const struct step *step)
{
    return effect->displacement + (effect->is_relative ? step->bias : 0) +
           (effect->base == NO_REGISTER ? 0 : step->registers[effect->base]) +
           (effect->index == NO_REGISTER ? 0 : step->registers[effect->index] * effect->scale);
}
