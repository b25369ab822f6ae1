#include "binary/variables.h"

#include "binary/effect.h"

#include <dwarf.h>

enum { FRAME_POINTER = 5, CALL_FRAME = 16 /* above the frame pointer */, LOOK_AHEAD = 4 };

/* Where a variable is: in a register, or at a distance from the frame pointer. */
struct location {
    uint8_t reg;
    bool is_in_frame;
    int64_t offset;
};

static bool lies_at(Dwarf_Die *variable, uint64_t address, struct location where, int64_t base)
{
    static const uint8_t numbers[FIRST_VECTOR] = {0, 2, 1,  3,  7,  6,  4,  5,
                                                  8, 9, 10, 11, 12, 13, 14, 15};
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation_addr(dwarf_attr(variable, DW_AT_location, &attribute), address,
                               &operations, &count, 1) != 1 ||
        count != 1)
        return false;
    return where.is_in_frame ? operations->atom == DW_OP_fbreg && base >= 0 &&
                                   (int64_t)operations->number + base == where.offset
                             : operations->atom == DW_OP_reg0 + numbers[where.reg % FIRST_VECTOR];
}

/* From the frame pointer to the function's frame base; negative if it has another. */
static int64_t frame_base(Dwarf_Die *scopes, int count)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t length;
    for (int i = 0; i < count; i++)
        if (!dwarf_getlocation(dwarf_attr(&scopes[i], DW_AT_frame_base, &attribute), &operations,
                               &length) &&
            length == 1)
            return operations->atom == DW_OP_call_frame_cfa ? CALL_FRAME
                   : operations->atom == DW_OP_reg6         ? 0
                                                            : -1;
    return -1;
}

/* Only in the function that `scope_address` is in, since the name is shown with its line. */
static bool find_variable(const struct image *image, uint64_t scope_address, uint64_t address,
                          struct location where, Dwarf_Die *ret)
{
    const struct unit *unit = image_unit_at(image, scope_address);
    Dwarf_Die die = unit ? unit->die : (Dwarf_Die){0};
    AUTO_FREE Dwarf_Die *scopes = NULL;
    int count = unit ? dwarf_getscopes(&die, scope_address, &scopes) : 0;
    int64_t base = frame_base(scopes, count);
    for (int i = 0; i < count; i++) {
        for (int status = dwarf_child(&scopes[i], ret); !status; status = dwarf_siblingof(ret, ret))
            if (dwarf_diename(ret) && lies_at(ret, address, where, base))
                return true;
        if (dwarf_tag(&scopes[i]) != DW_TAG_lexical_block)
            break;
    }
    return false;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *ret)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), ret) &&
           !dwarf_peel_type(ret, ret);
}

/* The member that is exactly the `size` bytes at `offset`. A union's is never certain. */
static char *name_member(Dwarf_Die *type, int64_t offset, unsigned size)
{
    Dwarf_Die member, own;
    Dwarf_Attribute attribute;
    Dwarf_Word start, length;
    if (dwarf_tag(type) != DW_TAG_structure_type && dwarf_tag(type) != DW_TAG_class_type)
        return NULL;
    for (int status = dwarf_child(type, &member); !status;
         status = dwarf_siblingof(&member, &member)) {
        if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &start) ||
            !dwarf_diename(&member) || !type_of(&member, &own) ||
            dwarf_aggregate_size(&own, &length) || (uint64_t)offset - start >= length ||
            dwarf_hasattr(&member, DW_AT_bit_size))
            continue;
        AUTO_FREE char *inner = name_member(&own, offset - (int64_t)start, size);
        if (inner)
            return xformat("%s.%s", dwarf_diename(&member), inner);
        return length == size && dwarf_tag(&own) != DW_TAG_union_type
                   ? xstrdup(dwarf_diename(&member))
                   : NULL;
    }
    return NULL;
}

static char *name_field(const struct image *image, uint64_t address, const struct effect *effect)
{
    Dwarf_Die variable, type;
    if (effect->operation != OPERATION_COPY || !effect->size || effect->base == NO_REGISTER ||
        effect->index != NO_REGISTER ||
        !find_variable(image, address, address, (struct location){effect->base}, &variable) ||
        !type_of(&variable, &type) || dwarf_tag(&type) != DW_TAG_pointer_type ||
        !type_of(&type, &type))
        return NULL;
    AUTO_FREE char *member = name_member(&type, effect->displacement, effect->size);
    return member ? xformat("%s->%s", dwarf_diename(&variable), member) : NULL;
}

/* A result is often named only after a move or two, or once it is in its place in the frame. */
static char *name_result(const struct code *code, const struct instruction *made, uint8_t reg)
{
    const struct instruction *at = made;
    Dwarf_Die variable;
    for (int i = 0;
         i < LOOK_AHEAD && (at = code_next(code, at)) && !(at->flags & STARTS_BLOCK && i); i++) {
        if (find_variable(code->image, made->address, at->address, (struct location){reg},
                          &variable))
            return xstrdup(dwarf_diename(&variable));
        struct effect effect;
        effect_decode(code->image, at, &effect);
        if (at->kind != INSTRUCTION_PLAIN || effect.operation != OPERATION_COPY ||
            !operand_is_general(effect.sources[0]) || effect.sources[0].reg != reg)
            return NULL;
        if (operand_is_general(effect.target))
            reg = effect.target.reg;
        else if (effect.base == FRAME_POINTER && effect.index == NO_REGISTER &&
                 find_variable(code->image, made->address, at->address,
                               (struct location){0, true, effect.displacement}, &variable))
            return xstrdup(dwarf_diename(&variable));
    }
    return NULL;
}

char *variables_name(const struct code *code, uint64_t address, uint8_t reg, bool is_store)
{
    const struct instruction *at = code_find(code, address);
    if (!at || !code->image->dwarf)
        return NULL;
    struct effect effect;
    effect_decode(code->image, at, &effect);
    char *field = at->kind == INSTRUCTION_PLAIN ? name_field(code->image, address, &effect) : NULL;
    return field || is_store || reg == NO_REGISTER ? field : name_result(code, at, reg);
}
