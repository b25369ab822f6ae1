#include "binary/scope.h"

#include "arch/x86_64/effect.h"

#include <dwarf.h>

bool die_type(Dwarf_Die *die, Dwarf_Die *ret)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), ret) &&
           !dwarf_peel_type(ret, ret);
}

int64_t die_size(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) || size > INT32_MAX ? 0 : (int64_t)size;
}

static bool enter(struct scope *scope, Dwarf_Die *parent, uint64_t address, int depth)
{
    Dwarf_Die child;
    if (depth == MAX_SCOPES || scope->count == MAX_SCOPES)
        return false;
    die_each (&child, parent) {
        int tag = dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (tag == DW_TAG_namespace && enter(scope, &child, address, depth + 1))
            return true;
        if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) == 1) {
            scope->function = is_function ? scope->count : scope->function;
            scope->dies[scope->count++] = child;
            enter(scope, &child, address, depth + 1);
            return true;
        }
    }
    return false;
}

bool scope_open(const struct image *image, uint64_t address, struct scope *ret)
{
    const struct unit *unit = image->dwarf ? image_unit_at(image, address) : NULL;
    if (!unit)
        return false;
    *ret = (struct scope){image, {unit->die}, 1};
    return enter(ret, &ret->dies[0], address, 0);
}

static uint8_t register_of(uint64_t dwarf_number)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    return dwarf_number < COUNT_OF(numbers) ? numbers[dwarf_number] : FIRST_VECTOR;
}

static size_t operations_at(Dwarf_Die *die, unsigned name, uint64_t address,
                            Dwarf_Attribute *attribute, Dwarf_Op **ret)
{
    size_t count;
    return dwarf_getlocation_addr(dwarf_attr(die, name, attribute), address, ret, &count, 1) == 1
               ? count
               : 0;
}

/* NULL unless the attribute is one operation there. */
static Dwarf_Op *operation_at(Dwarf_Die *die, unsigned name, uint64_t address)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    return operations_at(die, name, address, &attribute, &operations) == 1 ? operations : NULL;
}

static bool find_call_frame(const struct image *image, uint64_t address, struct location *ret)
{
    Dwarf_CFI *table = dwarf_getcfi_elf(image->elf);
    Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule;
    size_t count;
    bool is_found = table && !dwarf_cfi_addrframe(table, address, &frame) &&
                    !dwarf_frame_cfa(frame, &rule, &count) && count == 1 &&
                    rule->atom == DW_OP_bregx;
    if (is_found)
        *ret = (struct location){register_of(rule->number), (int64_t)rule->number2};
    free(frame);
    if (table)
        dwarf_cfi_end(table);
    return is_found;
}

/* Its register is FIRST_VECTOR if it is not known. */
static struct location frame_base(struct scope *scope, uint64_t address)
{
    Dwarf_Op *base = operation_at(&scope->dies[1], DW_AT_frame_base, address);
    struct location found = {base ? register_of((uint64_t)base->atom - DW_OP_reg0) : FIRST_VECTOR};
    if (base && base->atom == DW_OP_call_frame_cfa)
        find_call_frame(scope->image, address, &found);
    return found;
}

struct search {
    uint64_t address;
    struct location where, frame;
    int64_t offset;
};

static bool locate(const struct search *search, Dwarf_Die *variable, struct location *ret)
{
    Dwarf_Attribute attribute, indexed;
    Dwarf_Op *at = NULL;
    Dwarf_Addr start;
    size_t count = operations_at(variable, DW_AT_location, search->address, &attribute, &at);
    bool is_indirect = count == 3 && at[1].atom == DW_OP_deref && at[2].atom == DW_OP_plus_uconst;
    if (count != 1 && !is_indirect)
        return false;
    if (at->atom == DW_OP_fbreg)
        *ret = (struct location){search->frame.reg, search->frame.offset + (int64_t)at->number};
    else if (at->atom >= DW_OP_breg0 && at->atom <= DW_OP_breg15)
        *ret = (struct location){register_of(at->atom - DW_OP_breg0), (int64_t)at->number};
    else if (at->atom == DW_OP_addr)
        *ret = (struct location){NO_REGISTER, (int64_t)at->number};
    else if (at->atom == DW_OP_addrx && !dwarf_getlocation_attr(&attribute, at, &indexed) &&
             !dwarf_formaddr(&indexed, &start))
        *ret = (struct location){NO_REGISTER, (int64_t)start};
    else
        return false;
    ret->is_indirect = is_indirect;
    ret->inner_offset = is_indirect ? (int64_t)at[2].number : 0;
    return true;
}

static bool is_variable(Dwarf_Die *die)
{
    return (dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter) &&
           dwarf_diename(die);
}

static bool find_in(struct search *search, Dwarf_Die *parent, int depth, Dwarf_Die *ret)
{
    Dwarf_Die child, type;
    struct location start;
    die_each (&child, parent) {
        if (dwarf_tag(&child) == DW_TAG_namespace && depth < MAX_SCOPES &&
            find_in(search, &child, depth + 1, ret))
            return true;
        if (!is_variable(&child) || !locate(search, &child, &start) ||
            start.reg != search->where.reg || start.is_indirect != search->where.is_indirect ||
            (start.is_indirect && start.offset != search->where.offset) || !die_type(&child, &type))
            continue;
        search->offset = (int64_t)((uint64_t)search->where.offset - start.offset +
                                   search->where.inner_offset - start.inner_offset);
        if (search->offset >= 0 && search->offset < die_size(&type)) {
            *ret = child;
            return true;
        }
    }
    return false;
}

static bool find_global(struct scope *scope, struct search *search, Dwarf_Die *ret)
{
    Dwarf_Die unit;
    if (find_in(search, &scope->dies[0], 0, ret))
        return true;
    for (Dwarf_CU *at = NULL;
         !dwarf_get_units(scope->image->dwarf, at, &at, NULL, NULL, &unit, NULL);)
        if (unit.addr && unit.addr != scope->dies[0].addr && find_in(search, &unit, 0, ret))
            return true;
    return false;
}

bool scope_find_memory(struct scope *scope, uint64_t address, struct location where, Dwarf_Die *ret,
                       int64_t *ret_offset)
{
    struct search search = {address, where, frame_base(scope, address)};
    bool is_found = false;
    for (int i = scope->count; !is_found && i-- > scope->function;)
        is_found = find_in(&search, &scope->dies[i], 0, ret);
    is_found = is_found || (where.reg == NO_REGISTER && find_global(scope, &search, ret));
    *ret_offset = search.offset;
    return is_found;
}

static bool is_in_register(Dwarf_Die *die, uint64_t address, uint8_t reg)
{
    Dwarf_Op *at = is_variable(die) ? operation_at(die, DW_AT_location, address) : NULL;
    return at && reg < FIRST_VECTOR && register_of((uint64_t)at->atom - DW_OP_reg0) == reg;
}

bool scope_find_register(struct scope *scope, uint64_t address, uint8_t reg, Dwarf_Die *ret)
{
    for (int i = scope->count; i-- > scope->function;)
        die_each (ret, &scope->dies[i])
            if (is_in_register(ret, address, reg))
                return true;
    return false;
}

void scope_list_register(struct scope *scope, uint64_t address, uint8_t reg, dies_t *ret)
{
    Dwarf_Die variable;
    for (int i = scope->count; i-- > 1;)
        die_each (&variable, &scope->dies[i])
            if (is_in_register(&variable, address, reg))
                vec_append(ret, &variable, 1);
}
