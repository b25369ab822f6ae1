#include "elf/image.h"

#include "base/text.h"
#include "elf/debug_file.h"

#include <gelf.h>

static void read_segments(struct image *image)
{
    image->extent.start = UINT64_MAX;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        image->is_dynamic |= segment.p_type == PT_INTERP;
        if (segment.p_type != PT_LOAD)
            continue;
        image->extent.start = MIN(image->extent.start, segment.p_vaddr);
        image->extent.end = MAX(image->extent.end, segment.p_vaddr + segment.p_memsz);
    }
}

/* i386 has no addends. */
static bool read_relocation(Elf_Data *data, int index, GElf_Rela *ret)
{
    GElf_Rel plain;
    if (!data || data->d_type != ELF_T_REL)
        return gelf_getrela(data, index, ret);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *ret = (GElf_Rela){plain.r_offset, plain.r_info};
    return true;
}

static void read_imports(struct image *image, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Scn *table = elf_getscn(image->elf, header->sh_link);
    Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
    GElf_Shdr table_header;
    GElf_Rela relocation;
    if (!gelf_getshdr(table, &table_header))
        return;
    for (int i = 0; read_relocation(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        int index = GELF_R_SYM(relocation.r_info);
        if (!index || !gelf_getsym(symbols, index, &symbol))
            continue;
        const char *name = elf_strptr(image->elf, table_header.sh_link, symbol.st_name);
        *map_at(&image->imports, relocation.r_offset) = (uintptr_t)name;
        if (name && symbol.st_shndx == SHN_UNDEF && GELF_ST_BIND(symbol.st_info) != STB_WEAK)
            vec_push(&image->undefined, name);
    }
}

static void read_sections(struct image *image)
{
    size_t names = 0;
    elf_getshdrstrndx(image->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        if (header.sh_type == SHT_RELA || header.sh_type == SHT_REL)
            read_imports(image, section, &header);
        Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf && header.sh_addr + data->d_size > header.sh_addr)
            vec_push(&image->sections, {header.sh_addr, header.sh_addr + data->d_size, data->d_buf,
                                        elf_strptr(image->elf, names, header.sh_name) ?: "",
                                        header.sh_flags & SHF_EXECINSTR});
    }
    vec_sort(&image->sections, compare_u64);
}

/* Of several names for one address, the shortest comes last, where searches find it. */
static int compare_symbols(const void *a, const void *b)
{
    const struct symbol *x = a, *y = b;
    return COMPARE(x->start, y->start) ?: COMPARE(x->end, y->end)
               ?: COMPARE(strlen(y->name), strlen(x->name)) ?: strcmp(x->name, y->name);
}

static void read_symbols(struct image *image, Dwfl_Module *module)
{
    int count = dwfl_module_getsymtab(module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);
        if (name && section != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            vec_push(&image->functions, {address, address + symbol.st_size, name});
        if (name && section != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
            vec_push(&image->variables, {address, address + symbol.st_size, name});
    }
    vec_sort(&image->functions, compare_symbols);
    vec_sort(&image->variables, compare_symbols);
}

/* clang writes no .debug_aranges, on which libdw's own look-up by address depends. */
static void read_units(struct image *image)
{
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(image->dwarf, unit, &unit, NULL, NULL, &die, NULL);) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            if (start > 1) /* linkers give discarded code the address 0 or 1 */
                vec_push(&image->units, {start, end, die});
    }
    vec_sort(&image->units, compare_u64);
}

static struct error *read_image(struct image *image, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = debug_file_find};
    image->session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(image->session, path, path, -1, 0, true);
    dwfl_report_end(image->session, NULL, NULL);
    GElf_Addr bias;
    GElf_Ehdr header;
    if (!module || !(image->elf = dwfl_module_getelf(module, &bias)))
        return error_create("cannot read %s: %s", path, dwfl_errmsg(-1));
    if (!gelf_getehdr(image->elf, &header) || header.e_type == ET_REL ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_386))
        return error_create("%s is not an x86 program", path);
    image->is_32_bit = header.e_ident[EI_CLASS] != ELFCLASS64;
    read_segments(image);
    read_sections(image);
    read_symbols(image, module);
    image->dwarf = dwfl_module_getdwarf(module, &bias);
    if (image->dwarf)
        read_units(image);
    return NULL;
}

struct error *image_open(const char *path, struct image **ret)
{
    struct image *image = xcalloc(1, sizeof *image);
    struct error *error = read_image(image, path);
    if (error)
        image_destroy(image);
    else
        *ret = image;
    return error;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    dwfl_end(image->session);
    vec_free(&image->sections);
    vec_free(&image->functions);
    vec_free(&image->variables);
    vec_free(&image->units);
    vec_free(&image->undefined);
    map_free(&image->imports);
    free(image);
}

#define FIND_HOLDER(vec, address) \
    ({ \
        size_t position = vec_count_at_most(vec, address); \
        position && (address) < (vec)->items[position - 1].end ? &(vec)->items[position - 1] \
                                                               : NULL; \
    })

const struct range *ranges_find(const ranges_t *sorted, uint64_t address)
{
    return FIND_HOLDER(sorted, address);
}

const struct section *image_section_at(const struct image *image, uint64_t address)
{
    return FIND_HOLDER(&image->sections, address);
}

const struct symbol *image_function_at(const struct image *image, uint64_t address)
{
    return FIND_HOLDER(&image->functions, address);
}

const struct symbol *image_variable_at(const struct image *image, uint64_t address)
{
    return FIND_HOLDER(&image->variables, address);
}

const struct unit *image_unit_at(const struct image *image, uint64_t address)
{
    return FIND_HOLDER(&image->units, address);
}

uint64_t image_pointer(const struct image *image, uint64_t address)
{
    uint64_t pointer = 0;
    const uint8_t *bytes = image_bytes(image, address, sizeof pointer);
    if (bytes)
        memcpy(&pointer, bytes, sizeof pointer);
    if (!bytes || pointer || strcmp(image_section_at(image, address)->name, ".data.rel.ro") != 0)
        return pointer;
    /* Some linkers leave it to the relocation alone. */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        GElf_Rela relocation;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *relocations = elf_getdata(section, NULL);
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
            if (relocation.r_offset == address && !GELF_R_SYM(relocation.r_info))
                return relocation.r_addend;
    }
    return 0;
}

const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t size)
{
    const struct section *section = image_section_at(image, address);
    return section && size <= section->end - address ? section->bytes + (address - section->start)
                                                     : NULL;
}

/* A PLT stub is "jmp *slot(%rip)", perhaps after endbr64 and a bnd prefix. */
static const char *stub_name(const struct image *image, uint64_t address)
{
    enum { LONGEST_PREFIX = 5, JUMP_SIZE = 6 };
    for (uint64_t at = address; at <= address + LONGEST_PREFIX; at++) {
        const uint8_t *code = image_bytes(image, at, JUMP_SIZE);
        if (!code || code[0] != 0xff || code[1] != 0x25)
            continue;
        int32_t distance;
        memcpy(&distance, code + 2, sizeof distance);
        return (const char *)map_get(&image->imports, at + JUMP_SIZE + distance);
    }
    return NULL;
}

const char *image_callee_name(const struct image *image, uint64_t address)
{
    const struct section *section = image_section_at(image, address);
    if (section && text_starts(section->name, ".plt"))
        return stub_name(image, address);
    const struct symbol *symbol = image_function_at(image, address);
    return symbol && symbol->start == address ? symbol->name : NULL;
}

uint64_t image_find_function(const struct image *image, const char *name)
{
    vec_each (symbol, &image->functions)
        if (!strcmp(symbol->name, name))
            return symbol->start;
    return 0;
}

bool image_mentions(const struct image *image, const char *prefix)
{
    vec_each (name, &image->undefined)
        if (text_starts(*name, prefix))
            return true;
    vec_each (symbol, &image->functions)
        if (text_starts(symbol->name, prefix))
            return true;
    return false;
}

bool image_has_string(const struct image *image, const char *text)
{
    vec_each (section, &image->sections)
        if (text_starts(section->name, ".rodata") &&
            memmem(section->bytes, section->end - section->start, text, strlen(text)))
            return true;
    return false;
}
