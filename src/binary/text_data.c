#include "binary/text_data.h"

enum { LOOK_AHEAD = 16 }; /* instructions between taking an address and reading through it */

struct decoding {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct code *code, const struct instruction *instruction,
                   struct decoding *ret)
{
    return code_decode(code->image, instruction->address, &ret->instruction, ret->operands);
}

static ZydisRegister widest(ZydisRegister reg)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

/* Whether the straight path after `at` reads memory through `reg` before changing it. */
static bool is_read_through(const struct code *code, const struct instruction *at,
                            ZydisRegister reg)
{
    struct decoding next;
    for (int i = 0; i < LOOK_AHEAD && !instruction_ends_path(at); i++) {
        at = code_next(code, at);
        if (!at || instruction_is_call(at) || !decode(code, at, &next))
            return false;
        bool is_changed = false;
        for (int j = 0; at->kind != INSTRUCTION_PADDING && j < next.instruction.operand_count;
             j++) {
            const ZydisDecodedOperand *operand = &next.operands[j];
            if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
                (operand->mem.base == reg || operand->mem.index == reg))
                return true;
            is_changed |= operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          widest(operand->reg.value) == reg &&
                          operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        }
        if (is_changed)
            return false;
    }
    return false;
}

/* The address of a function is a pointer to it, though UBSan reads through those. That of a label
 * is data only if it is read through. */
static bool uses_as_data(const struct code *code, const struct instruction *instruction)
{
    const struct section *section = image_section_at(code->image, instruction->target);
    struct decoding decoding;
    if (!section || !section->is_code || !decode(code, instruction, &decoding))
        return false;
    if (decoding.instruction.mnemonic == ZYDIS_MNEMONIC_XBEGIN)
        return false;
    const struct instruction *target = code_find(code, instruction->target);
    if (target && target->flags & STARTS_FUNCTION)
        return false;
    return decoding.instruction.mnemonic != ZYDIS_MNEMONIC_LEA || !target ||
           is_read_through(code, instruction, widest(decoding.operands[0].reg.value));
}

void text_data_find(const struct code *code, u64s_t *ret)
{
    ret->count = 0;
    vec_each (instruction, &code->instructions)
        if (instruction->rip_offset && uses_as_data(code, instruction))
            vec_push(ret, instruction->target);
    set_normalize(ret);
}
