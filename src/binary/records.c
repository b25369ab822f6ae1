#include "binary/records.h"

#include "base/hash.h"
#include "base/text.h"
#include "elf/demangle.h"

#include <dwarf.h>

enum { MAX_NESTING = 16 };

static const char IN_UNION[] = "";

struct records {
    const struct image *image;
    struct map by_name; /* a hash to its struct record_type */
};

static bool is_record(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

/* Follows typedefs and qualifiers. Returns the structure's name, or else the last typedef's; NULL
 * for any other type. */
static const char *peel(Dwarf_Die *type, Dwarf_Die *ret)
{
    Dwarf_Attribute attribute;
    const char *name = NULL;
    *ret = *type;
    for (int i = 0; i < MAX_NESTING; i++) {
        int tag = dwarf_tag(ret);
        name = dwarf_diename(ret) ?: name;
        if (is_record(ret))
            return name;
        if ((tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type) ||
            !dwarf_formref_die(dwarf_attr(ret, DW_AT_type, &attribute), ret))
            break;
    }
    return NULL;
}

static uint64_t hash_name(const char *name)
{
    return hash_bytes(0, name, strcspn(name, "<"));
}

static void define(struct records *records, const char *name, Dwarf_Die *die)
{
    int64_t size = strchr(name, '<') ? 0 : die_size(die);
    uint64_t *known = map_at(&records->by_name, hash_name(name));
    if (!*known)
        *known = (uintptr_t)xmemdup(&(struct record_type){xstrdup(name), size, *die},
                                    sizeof(struct record_type));
    else if (((struct record_type *)*known)->size != size)
        ((struct record_type *)*known)->size = 0;
}

/* Namespaces that are reserved for the standard library hold nothing that a program casts. */
static void define_all(struct records *records, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child, type;
    die_each (&child, parent) {
        const char *own = dwarf_diename(&child);
        bool is_alias = dwarf_tag(&child) == DW_TAG_typedef;
        const char *name = is_alias || is_record(&child) ? peel(&child, &type) : NULL;
        if (name && name == own && !dwarf_hasattr(&type, DW_AT_declaration))
            define(records, name, &type);
        bool is_open = dwarf_tag(&child) == DW_TAG_namespace &&
                       !(own && (!strcmp(own, "std") || text_starts(own, "__")));
        if ((is_open || is_record(&child)) && depth < MAX_NESTING)
            define_all(records, &child, depth + 1);
    }
}

static const struct record_type *find_named(const struct records *records, const char *name)
{
    const struct record_type *record =
        name ? (const struct record_type *)map_get(&records->by_name, hash_name(name)) : NULL;
    return record && record->size ? record : NULL;
}

const struct record_type *records_find(struct records *records, Dwarf_Die *type)
{
    Dwarf_Die peeled;
    return find_named(records, peel(type, &peeled));
}

/* With its typedefs. False for void. */
static bool named_type(Dwarf_Die *die, Dwarf_Die *ret)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), ret);
}

static bool is_reference(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_reference_type ||
           dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

const struct record_type *records_find_target(struct records *records, Dwarf_Die *type)
{
    Dwarf_Die target, peeled;
    if (dwarf_peel_type(type, &peeled) ||
        (dwarf_tag(&peeled) != DW_TAG_pointer_type && !is_reference(&peeled)) ||
        !named_type(&peeled, &target))
        return NULL;
    return records_find(records, &target)
               ?: (is_reference(&peeled) ? records_find_target(records, &target) : NULL);
}

const struct record_type *records_find_class(struct records *records, uint64_t address)
{
    const struct symbol *symbol = image_variable_at(records->image, address);
    /* Tables that the linker has merged have no names, but each follows a pointer to its type. */
    if (!symbol)
        symbol = image_variable_at(records->image,
                                   image_pointer(records->image, address - sizeof address));
    if (!symbol || !(text_starts(symbol->name, "_ZTV") || text_starts(symbol->name, "_ZTI")))
        return NULL;
    AUTO_FREE char *mangled = xmemdup(symbol->name, strcspn(symbol->name, ".@"));
    AUTO_FREE char *name = demangle(mangled);
    if (!name || strchr(name, '<'))
        return NULL;
    return find_named(records, (strrchr(name, ':') ?: strrchr(name, ' ') ?: name) + 1);
}

/* -1 for anything but a data member or a base class at a fixed place. */
static int64_t offset_of(Dwarf_Die *member)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (!dwarf_formudata(dwarf_attr(member, DW_AT_data_member_location, &attribute), &offset))
        return (int64_t)offset;
    return dwarf_formudata(dwarf_attr(member, DW_AT_data_bit_offset, &attribute), &offset)
               ? -1
               : (int64_t)offset / 8;
}

/* The name of the innermost member that holds the byte. NULL if there is none, and "" if it could
 * be one of several. */
static const char *member_at(struct records *records, Dwarf_Die type, int64_t offset, int depth)
{
    Dwarf_Die member, inner;
    die_each (&member, &type) {
        int64_t start = offset_of(&member);
        if (start < 0 || start > offset || !die_type(&member, &inner))
            continue;
        const struct record_type *record = records_find(records, &inner);
        inner = record ? record->die : inner;
        int64_t size = die_size(&inner);
        if (size && offset - start >= size)
            continue;
        if (dwarf_tag(&inner) == DW_TAG_union_type)
            return IN_UNION;
        if (!size || depth == MAX_NESTING)
            return "";
        const char *name = is_record(&inner) ? member_at(records, inner, offset - start, depth + 1)
                                             : dwarf_diename(&member);
        if (name)
            return name;
    }
    return NULL;
}

struct records *records_create(const struct image *image)
{
    struct records *records = xcalloc(1, sizeof *records);
    Dwarf_Die unit;
    records->image = image;
    for (Dwarf_CU *at = NULL;
         image->dwarf && !dwarf_get_units(image->dwarf, at, &at, NULL, NULL, &unit, NULL);)
        if (unit.addr)
            define_all(records, &unit, 0);
    map_each (entry, &records->by_name) {
        struct record_type *type = (struct record_type *)entry->value;
        type->is_polymorphic = text_starts(member_at(records, type->die, 0, 0) ?: "", "_vptr");
    }
    return records;
}

void records_destroy(struct records *records)
{
    if (!records)
        return;
    map_each (entry, &records->by_name) {
        free(((struct record_type *)entry->value)->name);
        free((struct record_type *)entry->value);
    }
    map_free(&records->by_name);
    free(records);
}

bool records_agree(struct records *records, const struct record_type *a,
                   const struct record_type *b, int64_t offset)
{
    const char *ours = member_at(records, a->die, offset, 0),
               *theirs = member_at(records, b->die, offset, 0);
    return (ours && !*ours) || (theirs && !*theirs) || (ours && theirs && !strcmp(ours, theirs));
}

bool records_is_variant(struct records *records, const struct record_type *type, int64_t offset)
{
    return member_at(records, type->die, offset, 0) == IN_UNION;
}

static bool starts_alike(struct records *records, const struct record_type *whole,
                         const struct record_type *part)
{
    Dwarf_Die member, die = part->die;
    die_each (&member, &die)
        if (dwarf_tag(&member) == DW_TAG_inheritance ||
            (offset_of(&member) >= 0 && !records_agree(records, whole, part, offset_of(&member))))
            return false;
    return part->size <= whole->size;
}

static bool contains(struct records *records, Dwarf_Die whole, const struct record_type *part,
                     int depth)
{
    Dwarf_Die member, type;
    die_each (&member, &whole) {
        if ((dwarf_tag(&member) != DW_TAG_inheritance && offset_of(&member)) ||
            !named_type(&member, &type))
            continue;
        const struct record_type *inner = records_find(records, &type);
        if (records_are_same(inner, part))
            return true;
        if (depth < MAX_NESTING && peel(&type, &type) &&
            contains(records, inner ? inner->die : type, part, depth + 1))
            return true;
        /* A base that is not described may have any bases of its own. */
        if (!inner && dwarf_tag(&member) == DW_TAG_inheritance &&
            dwarf_hasattr(&type, DW_AT_declaration))
            return true;
    }
    return false;
}

bool records_is_a(struct records *records, const struct record_type *whole,
                  const struct record_type *part)
{
    return whole && part &&
           (records_are_same(whole, part) || contains(records, whole->die, part, 0) ||
            starts_alike(records, whole, part));
}

static bool is_opaque(Dwarf_Die *type)
{
    Dwarf_Die peeled, target;
    return !dwarf_peel_type(type, &peeled) && dwarf_tag(&peeled) == DW_TAG_pointer_type &&
           !die_type(&peeled, &target);
}

static void name_variables(struct records *records, Dwarf_Die *block, int line,
                           struct mistaking types, struct typing *ret)
{
    Dwarf_Die variable, type;
    die_each (&variable, block) {
        bool is_parameter = dwarf_tag(&variable) == DW_TAG_formal_parameter;
        int declared = 0;
        if ((!is_parameter && dwarf_tag(&variable) != DW_TAG_variable) ||
            !named_type(&variable, &type))
            continue;
        const struct record_type *target = records_find_target(records, &type);
        bool is_held = records_is_a(records, target, types.held);
        if (!is_parameter && target && target->size == types.size &&
            !dwarf_decl_line(&variable, &declared) && declared <= line &&
            declared >= ret->fit_line) {
            ret->fit = target;
            ret->fit_line = declared;
        }
        ret->takes_held |=
            is_parameter && (is_held || (types.real && records_is_a(records, types.held, target) &&
                                         !records_is_a(records, types.real, target)));
        ret->takes_other |=
            is_parameter && (is_opaque(&type) || records_is_a(records, types.real, target));
        if (!is_parameter && is_held && !dwarf_decl_line(&variable, &declared) && declared <= line)
            ret->line = MAX(ret->line, declared);
    }
}

struct typing records_find_typing(struct records *records, uint64_t address, unsigned level,
                                  int line, struct mistaking types)
{
    struct typing typing = {0};
    struct scope scope;
    Dwarf_Attribute attribute;
    Dwarf_Die origin, result;
    if (!scope_open(records->image, address, &scope))
        return typing;
    for (int i = scope.count; i-- > 1;) {
        Dwarf_Die *block = &scope.dies[i];
        bool is_function = dwarf_tag(block) != DW_TAG_lexical_block;
        if (level) {
            level -= is_function;
            continue;
        }
        /* A copy of a function may leave out the variables that were optimized away. */
        name_variables(records, block, line, types, &typing);
        if (dwarf_formref_die(dwarf_attr(block, DW_AT_abstract_origin, &attribute), &origin))
            name_variables(records, &origin, line, types, &typing);
        if (!is_function)
            continue;
        const struct record_type *returned =
            named_type(block, &result) ? records_find_target(records, &result) : NULL;
        typing.returns_held = records_is_a(records, returned, types.held);
        if (!typing.fit && returned && returned->size == types.size)
            typing.fit = returned;
        break;
    }
    return typing;
}
