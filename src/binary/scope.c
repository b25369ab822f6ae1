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

static Dwarf_Word encoding_of(Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Die underlying;
    Dwarf_Word encoding = 0;
    if (dwarf_tag(type) == DW_TAG_enumeration_type && die_type(type, &underlying))
        type = &underlying;
    dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
    return encoding;
}

bool die_is_signed(Dwarf_Die *type)
{
    Dwarf_Word encoding = encoding_of(type);
    return !encoding || encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

bool die_is_integer(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_enumeration_type ||
           (dwarf_tag(type) == DW_TAG_base_type && encoding_of(type) != DW_ATE_float &&
            encoding_of(type) != DW_ATE_complex_float && die_size(type) <= 8);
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

bool scope_leave(struct scope *scope)
{
    if (scope->function < 2)
        return false;
    scope->count = scope->function;
    while (dwarf_tag(&scope->dies[--scope->function]) == DW_TAG_lexical_block)
        ;
    return true;
}

static int line_declaring(Dwarf_Die *parent, const char *name)
{
    Dwarf_Die child;
    int line;
    die_each (&child, parent)
        if (die_is_variable(&child) && !strcmp(dwarf_diename(&child), name) &&
            !dwarf_decl_line(&child, &line))
            return line;
    return 0;
}

/* An inlined copy may leave out the variables that it did not need. */
static Dwarf_Die *original_of(Dwarf_Die *die, Dwarf_Die *room)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), room) ?: die;
}

int scope_declared_at(struct scope *scope, const char *name)
{
    Dwarf_Die original;
    int line = 0;
    for (int i = scope->count; !line && i-- > scope->function;)
        line = line_declaring(original_of(&scope->dies[i], &original), name);
    return line;
}

bool scope_takes_result(struct scope *scope, int64_t size)
{
    Dwarf_Die original, parameter, pointer, target;
    Dwarf_Attribute attribute;
    die_each (&parameter, original_of(&scope->dies[scope->function], &original))
        if (dwarf_tag(&parameter) == DW_TAG_formal_parameter && die_type(&parameter, &pointer) &&
            (dwarf_tag(&pointer) == DW_TAG_pointer_type ||
             dwarf_tag(&pointer) == DW_TAG_reference_type) &&
            dwarf_formref_die(dwarf_attr(&pointer, DW_AT_type, &attribute), &target) &&
            dwarf_tag(&target) != DW_TAG_const_type && die_type(&pointer, &target) &&
            (die_is_integer(&target) || dwarf_tag(&target) == DW_TAG_pointer_type) &&
            die_size(&target) == size)
            return true;
    return false;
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

bool die_is_variable(Dwarf_Die *die)
{
    return (dwarf_tag(die) == DW_TAG_variable || dwarf_tag(die) == DW_TAG_formal_parameter) &&
           dwarf_diename(die);
}

static bool start_route(Dwarf_Attribute *attribute, Dwarf_Op *at, struct location frame,
                        struct route *ret)
{
    Dwarf_Attribute indexed;
    Dwarf_Addr start;
    *ret = (struct route){FIRST_VECTOR, .offsets = {(int64_t)at->number}};
    if (at->atom == DW_OP_fbreg)
        *ret = (struct route){frame.reg, .offsets = {frame.offset + (int64_t)at->number}};
    else if (at->atom >= DW_OP_breg0 && at->atom <= DW_OP_breg15)
        ret->reg = register_of(at->atom - DW_OP_breg0);
    else if (at->atom >= DW_OP_reg0 && at->atom <= DW_OP_reg15)
        *ret = (struct route){register_of(at->atom - DW_OP_reg0)};
    else if (at->atom == DW_OP_addr)
        ret->reg = NO_REGISTER;
    else if (at->atom == DW_OP_addrx && !dwarf_getlocation_attr(attribute, at, &indexed) &&
             !dwarf_formaddr(&indexed, &start))
        *ret = (struct route){NO_REGISTER, .offsets = {(int64_t)start}};
    return ret->reg != FIRST_VECTOR;
}

static bool find_route(const struct search *search, Dwarf_Die *variable, struct route *ret,
                       bool *is_value)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *at = NULL;
    size_t count = operations_at(variable, DW_AT_location, search->address, &attribute, &at);
    if (!count || !start_route(&attribute, at, search->frame, ret))
        return false;
    *is_value = at->atom >= DW_OP_reg0 && at->atom <= DW_OP_reg15;
    for (const Dwarf_Op *end = at + count; ++at < end;) {
        bool is_literal = at->atom >= DW_OP_lit0 && at->atom <= DW_OP_lit31,
             is_term = (is_literal || (at->atom >= DW_OP_const1u && at->atom <= DW_OP_consts)) &&
                       at + 1 < end && (at[1].atom == DW_OP_plus || at[1].atom == DW_OP_minus);
        int64_t number = is_literal ? at->atom - DW_OP_lit0 : (int64_t)at->number;
        if (is_term)
            ret->offsets[ret->loads] += (++at)->atom == DW_OP_plus ? number : -number;
        else if (at->atom == DW_OP_plus_uconst)
            ret->offsets[ret->loads] += number;
        else if (at->atom == DW_OP_deref && ret->loads < ROUTE_LOADS)
            ret->loads++;
        else if (at->atom == DW_OP_stack_value)
            *is_value = true;
        else
            return false;
    }
    return true;
}

bool scope_find_route(struct scope *scope, uint64_t address, Dwarf_Die *variable, struct route *ret,
                      bool *ret_is_value)
{
    return find_route(&(struct search){address, .frame = frame_base(scope, address)}, variable, ret,
                      ret_is_value);
}

static bool locate(const struct search *search, Dwarf_Die *variable, struct location *ret)
{
    struct route route;
    bool is_value;
    if (!find_route(search, variable, &route, &is_value) || is_value || route.loads > 1)
        return false;
    *ret = (struct location){route.reg, route.offsets[0], route.loads, route.offsets[1]};
    return true;
}

static bool find_in(struct search *search, Dwarf_Die *parent, int depth, Dwarf_Die *ret)
{
    Dwarf_Die child, type;
    struct location start;
    die_each (&child, parent) {
        if (dwarf_tag(&child) == DW_TAG_namespace && depth < MAX_SCOPES &&
            find_in(search, &child, depth + 1, ret))
            return true;
        if (!die_is_variable(&child) || !locate(search, &child, &start) ||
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
    Dwarf_Op *at = die_is_variable(die) ? operation_at(die, DW_AT_location, address) : NULL;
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
