#include "elf/source.h"

#include "base/file.h"
#include "base/text.h"
#include "elf/demangle.h"
#include "elf/own_code.h"

#include <dwarf.h>

enum { MAX_INLINE_DEPTH = 64, LINE_SEARCH_BYTES = 256 };

typedef VEC(Dwarf_Die) dies_t;

struct source_index {
    const struct image *image;
    struct map indexed_units;
    VEC(struct unit) functions; /* of the units looked at so far, sorted */
};

struct source_index *source_index_create(const struct image *image)
{
    struct source_index *index = xcalloc(1, sizeof *index);
    index->image = image;
    return index;
}

void source_index_destroy(struct source_index *index)
{
    if (!index)
        return;
    map_free(&index->indexed_units);
    vec_free(&index->functions);
    free(index);
}

void source_frames_free(source_frames_t *frames)
{
    vec_each (frame, frames) {
        free(frame->function);
        free(frame->file);
    }
    vec_free(frames);
}

static int index_function(Dwarf_Die *function, void *context)
{
    struct source_index *index = context;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
        vec_push(&index->functions, {start, end, *function});
    return DWARF_CB_OK;
}

static bool enter_child_at(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); !status; status = dwarf_siblingof(&child, &child))
        if (dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    return false;
}

/* The function that holds the address, then each function inlined into the one before. */
static void find_scopes(struct source_index *index, Dwarf_Die *unit, uint64_t address, dies_t *ret)
{
    if (map_add(&index->indexed_units, dwarf_dieoffset(unit))) {
        dwarf_getfuncs(unit, index_function, index, 0);
        vec_sort(&index->functions, compare_u64);
    }
    size_t position = vec_count_at_most(&index->functions, address);
    if (!position || address >= index->functions.items[position - 1].end)
        return;
    Dwarf_Die scope = index->functions.items[position - 1].die;
    vec_push(ret, scope);
    while (ret->count < MAX_INLINE_DEPTH && enter_child_at(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            vec_push(ret, scope);
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

bool source_is_from_gcc(const struct source_index *index, uint64_t address)
{
    const struct unit *unit = image_unit_at(index->image, address);
    const char *producer = unit ? text_attribute((Dwarf_Die *)&unit->die, DW_AT_producer) : NULL;
    return producer && text_starts(producer, "GNU ");
}

static int number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return (int)number;
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    if (!file)
        return NULL;
    while (file[0] == '.' && file[1] == '/')
        file += 2;
    return file[0] == '/' || !folder ? xstrdup(file) : path_join(folder, file);
}

/* Whether the address is in this function, and not in one that is inlined into it. */
static bool lies_directly_in(Dwarf_Die *function, uint64_t address)
{
    Dwarf_Die scope = *function;
    while (enter_child_at(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            return false;
    return dwarf_haspc(function, address) > 0;
}

/* Compilers give line 0 to code that serves several lines. The next numbered line is the best
 * guess, since a sanitizer's check comes before the access that it guards. */
static uint64_t numbered_address(Dwarf_Die *unit, Dwarf_Die *function, uint64_t address)
{
    Dwarf_Line *tried = NULL;
    for (uint64_t distance = 0; distance < 2UL * LINE_SEARCH_BYTES; distance++) {
        uint64_t at = distance < LINE_SEARCH_BYTES ? address + distance
                                                   : address + LINE_SEARCH_BYTES - distance;
        Dwarf_Line *row = dwarf_getsrc_die(unit, at);
        int line = 0;
        if (row != tried && !dwarf_lineno(row, &line) && line &&
            (at == address || lies_directly_in(function, at)))
            return at;
        tried = row;
    }
    return address;
}

static struct source_frame line_at(Dwarf_Die *unit, uint64_t address)
{
    struct source_frame frame = {0};
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    if (row) {
        frame.file = full_path(unit, dwarf_linesrc(row, NULL, NULL));
        dwarf_lineno(row, &frame.line);
        dwarf_linecol(row, &frame.column);
    }
    return frame;
}

int source_line_number(const struct source_index *index, uint64_t address)
{
    const struct unit *unit = image_unit_at(index->image, address);
    int line = 0;
    if (unit)
        dwarf_lineno(dwarf_getsrc_die((Dwarf_Die *)&unit->die, address), &line);
    return line;
}

static struct source_frame inlined_call_site(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    struct source_frame frame = {.line = number_attribute(inlined, DW_AT_call_line),
                                 .column = number_attribute(inlined, DW_AT_call_column)};
    Dwarf_Files *files;
    if (!dwarf_getsrcfiles(unit, &files, NULL))
        frame.file = full_path(
            unit, dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL));
    return frame;
}

static void add_frame(struct source_frame frame, const char *name, source_frames_t *ret)
{
    frame.function = demangle(name) ?: xstrdup(name);
    frame.is_standard = own_code_is_standard(frame.function, frame.file) ||
                        (!frame.file && own_code_is_standard_rust(name, frame.function));
    vec_push(ret, frame);
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *ret)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), ret) &&
           !dwarf_peel_type(ret, ret);
}

static void note_result(Dwarf_Die *function, struct source_frame *frame)
{
    Dwarf_Die type, target;
    int tag = type_of(function, &type) ? dwarf_tag(&type) : 0;
    frame->returns_pointer = tag && tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type;
    frame->returns_memory =
        tag == DW_TAG_pointer_type && (!type_of(&type, &target) || dwarf_bytesize(&target) == 1);
}

void source_lookup(struct source_index *index, uint64_t address, const char *unnamed,
                   source_frames_t *ret)
{
    const struct symbol *symbol = image_function_at(index->image, address);
    const char *symbol_name = symbol ? symbol->name : unnamed;
    const struct unit *holder = image_unit_at(index->image, address);
    if (!holder) {
        add_frame((struct source_frame){0}, symbol_name, ret);
        return;
    }
    Dwarf_Die unit = holder->die;
    AUTO_VEC dies_t scopes = {0};
    find_scopes(index, &unit, address, &scopes);
    uint64_t numbered =
        scopes.count ? numbered_address(&unit, vec_last(&scopes), address) : address;
    struct source_frame frame = line_at(&unit, numbered);
    if ((frame.is_near = numbered != address))
        frame.column = 0;
    if (!scopes.count)
        add_frame(frame, symbol_name, ret);
    for (size_t i = scopes.count; i-- > 0;) {
        Dwarf_Die *scope = &scopes.items[i];
        const char *name =
            text_attribute(scope, DW_AT_linkage_name) ?: text_attribute(scope, DW_AT_name);
        note_result(scope, &frame);
        add_frame(frame, name ?: symbol_name, ret);
        if (i)
            frame = inlined_call_site(&unit, scope);
    }
}

static bool holds_type(Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); depth && !status;
         status = dwarf_siblingof(&child, &child))
        if (dwarf_hasattr_integrate(&child, DW_AT_type) || holds_type(&child, depth - 1))
            return true;
    return false;
}

bool source_has_variables(const struct source_index *index, uint64_t address)
{
    const struct unit *unit = image_unit_at(index->image, address);
    return unit && holds_type((Dwarf_Die *)&unit->die, MAX_INLINE_DEPTH);
}

static bool is_flag(Dwarf_Die *parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    return dwarf_formref_die(dwarf_attr_integrate(parameter, DW_AT_type, &attribute), &type) &&
           !dwarf_peel_type(&type, &type) &&
           number_attribute(&type, DW_AT_encoding) == DW_ATE_boolean;
}

bool source_takes_flag(struct source_index *index, uint64_t address)
{
    const struct unit *holder = image_unit_at(index->image, address);
    if (!holder)
        return false;
    Dwarf_Die unit = holder->die, child;
    AUTO_VEC dies_t scopes = {0};
    find_scopes(index, &unit, address, &scopes);
    if (!scopes.count)
        return false;
    /* An inlined copy may lack some parameters. */
    Dwarf_Attribute origin;
    Dwarf_Die function = *vec_last(&scopes);
    if (dwarf_attr(&function, DW_AT_abstract_origin, &origin))
        dwarf_formref_die(&origin, &function);
    for (int status = dwarf_child(&function, &child); !status;
         status = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            !dwarf_hasattr_integrate(&child, DW_AT_artificial))
            return is_flag(&child);
    return false;
}
