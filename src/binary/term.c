#include "binary/term.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>

enum { MAX_NESTING = 16, MAX_DIMENSIONS = 4 };

/* False if the text has no room. */
static bool extend(struct term *term, const char *before, const char *text, const char *after)
{
    size_t length = strlen(term->text), room = TERM_SIZE - length;
    return (size_t)snprintf(term->text + length, room, "%s%s%s", before, text, after) < room;
}

static enum term_kind kind_of_value(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type  ? TERM_POINTER
           : tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type ? TERM_NUMBER
                                                                       : TERM_UNKNOWN;
}

static const char *type_name_of(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    return dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type)
               ? dwarf_diename(&type)
               : NULL;
}

struct term term_address(Dwarf_Die *variable, int64_t offset)
{
    struct term term = {TERM_ADDRESS, .type_name = type_name_of(variable), .factor = 1,
                        .offset = offset};
    return die_type(variable, &term.type) && extend(&term, "", dwarf_diename(variable) ?: "", "")
               ? term
               : UNKNOWN_TERM;
}

/* From the address of a scalar to its value. A reference's value is its object's address. */
static struct term fetch(struct term term)
{
    if (dwarf_tag(&term.type) == DW_TAG_reference_type)
        return die_type(&term.type, &term.type) ? term : UNKNOWN_TERM;
    term.kind = kind_of_value(&term.type);
    return term.kind ? term : UNKNOWN_TERM;
}

struct term term_value(Dwarf_Die *variable)
{
    struct term term = term_address(variable, 0);
    return term.kind ? fetch(term) : term;
}

bool term_is_plain(const struct term *term)
{
    return (term->kind == TERM_NUMBER || term->kind == TERM_POINTER) && term->factor == 1 &&
           !term->offset && !term->index_count;
}

struct term term_shift(struct term term, int64_t offset)
{
    if (term.kind < TERM_POINTER || offset < INT32_MIN || offset > INT32_MAX)
        return offset ? UNKNOWN_TERM : term;
    term.offset += offset;
    return term;
}

struct term term_scale(struct term term, int64_t factor)
{
    if (factor == 1)
        return term;
    if (term.kind >= TERM_POINTER || factor < 1 || factor > INT32_MAX / term.factor)
        return UNKNOWN_TERM;
    term.factor *= factor;
    return term;
}

struct term term_add(struct term a, struct term b)
{
    if (b.kind >= TERM_POINTER)
        return a.kind >= TERM_POINTER ? UNKNOWN_TERM : term_add(b, a);
    if (a.kind == TERM_NUMBER && !strcmp(a.text, b.text) && !strstr(a.text, "...")) {
        a.factor += b.factor;
        return a;
    }
    if (a.kind < TERM_POINTER || a.index_count == TERM_INDEXES)
        return UNKNOWN_TERM;
    struct term_index *index = &a.indexes[a.index_count++];
    memcpy(index->text, b.text, TERM_SIZE);
    index->factor = b.factor;
    return a;
}

/* Steps into the element, of `stride` bytes, that the offset and the indexes choose. The last array
 * on the way takes all the indexes that are left. */
static bool enter_element(struct term *term, int64_t stride, bool is_last)
{
    int64_t whole = term->offset / stride - (term->offset % stride < 0);
    char text[TERM_SIZE];
    snprintf(text, sizeof text, "%" PRId64, whole);
    size_t kept = 0, taken = 0;
    for (size_t i = 0; i < term->index_count; i++) {
        struct term_index index = term->indexes[i];
        if (index.factor % stride && !is_last)
            term->indexes[kept++] = index;
        else
            snprintf(text, sizeof text, "%s",
                     !taken++ && !whole && index.factor == stride && *index.text ? index.text
                                                                                 : "...");
    }
    /* An index of unknown scale may move along this array as well. */
    for (size_t i = 0; i < kept; i++)
        if (!*term->indexes[i].text)
            strcpy(text, "...");
    term->index_count = kept;
    term->type_name = NULL;
    term->offset -= whole * stride;
    return extend(term, "[", text, "]");
}

static bool enter_array(struct term *term)
{
    int64_t strides[MAX_DIMENSIONS + 1], counts[MAX_DIMENSIONS];
    int rank = 0;
    Dwarf_Die range;
    Dwarf_Attribute attribute;
    for (int status = dwarf_child(&term->type, &range); !status;
         status = dwarf_siblingof(&range, &range)) {
        Dwarf_Word count = 0;
        if (rank == MAX_DIMENSIONS)
            return false;
        if (!dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &count))
            count++;
        else
            dwarf_formudata(dwarf_attr(&range, DW_AT_count, &attribute), &count);
        counts[rank++] = (int64_t)MIN(count, (Dwarf_Word)INT32_MAX);
    }
    if (!rank || !die_type(&term->type, &term->type))
        return false;
    strides[rank] = die_size(&term->type);
    for (int i = rank; i-- > 1;)
        strides[i] = MIN(strides[i + 1] * counts[i], INT32_MAX);
    for (int i = 1; i <= rank; i++)
        if (!strides[i] ||
            !enter_element(term, strides[i], i == rank && kind_of_value(&term->type)))
            return false;
    return true;
}

/* `*separator` goes before the next name. A base class or an unnamed member adds none. */
static bool enter_member(struct term *term, const char **separator)
{
    Dwarf_Die member, type;
    Dwarf_Attribute attribute;
    Dwarf_Word start;
    for (int status = dwarf_child(&term->type, &member); !status;
         status = dwarf_siblingof(&member, &member)) {
        if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &start) ||
            !die_type(&member, &type) || dwarf_hasattr(&member, DW_AT_bit_size) ||
            (uint64_t)term->offset < start)
            continue;
        bool is_flexible = dwarf_tag(&type) == DW_TAG_array_type && !die_size(&type);
        bool is_empty_base = dwarf_tag(&member) == DW_TAG_inheritance && die_size(&type) == 1;
        if (is_empty_base || (!is_flexible && term->offset - (int64_t)start >= die_size(&type)))
            continue;
        term->offset -= (int64_t)start;
        term->type = type;
        term->type_name = type_name_of(&member);
        const char *name = dwarf_diename(&member), *before = *separator;
        *separator = name ? "." : before;
        return !name || extend(term, before, name, "");
    }
    return false;
}

/* From a pointer's value to the object that it points to. */
static bool enter_target(struct term *term, const char **separator)
{
    if (!die_type(&term->type, &term->type))
        return false;
    int64_t stride = die_size(&term->type);
    int tag = dwarf_tag(&term->type);
    bool is_record = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
    bool is_first = term->offset >= 0 && (term->offset < stride || term->index_count);
    for (size_t i = 0; stride && i < term->index_count; i++)
        is_first &= term->indexes[i].factor % stride != 0;
    if (is_record) {
        /* What lies past a structure is mostly the rest of a larger one. */
        *separator = is_first ? "->" : ".";
        return is_first || (stride && term->index_count && enter_element(term, stride, false));
    }
    return stride && enter_element(term, stride, kind_of_value(&term->type));
}

struct term term_load(struct term address, int64_t size)
{
    const char *separator = ".";
    if (address.kind < TERM_POINTER ||
        (address.kind == TERM_POINTER && !enter_target(&address, &separator)))
        return UNKNOWN_TERM;
    address.kind = TERM_ADDRESS;
    for (int i = 0; i < MAX_NESTING && !kind_of_value(&address.type); i++) {
        /* A union's member is never certain. */
        int tag = dwarf_tag(&address.type);
        if (!(tag == DW_TAG_array_type
                  ? enter_array(&address)
                  : (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
                        enter_member(&address, &separator)))
            return UNKNOWN_TERM;
    }
    return address.offset || address.index_count || die_size(&address.type) != size
               ? UNKNOWN_TERM
               : fetch(address);
}
