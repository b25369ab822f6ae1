#include "elf/unwind.h"

#include <dwarf.h>

enum { USUAL_ENCODING = DW_EH_PE_pcrel | DW_EH_PE_sdata4, FORM_BITS = 0x0f };

struct frame {
    struct range function;
    uint64_t exception_table; /* or 0 */
};

typedef VEC(struct frame) frames_t;

/* Past the end of the section, all that is read is 0. */
struct reader {
    const struct section *section;
    uint64_t address;
};

static uint64_t read_fixed(struct reader *reader, size_t size)
{
    const struct section *section = reader->section;
    uint64_t value = 0;
    if (reader->address < section->end && size <= section->end - reader->address)
        memcpy(&value, section->bytes + (reader->address - section->start), size);
    reader->address += size;
    return value;
}

static uint64_t read_form(struct reader *reader, unsigned form)
{
    if (form == DW_EH_PE_udata4)
        return read_fixed(reader, sizeof(uint32_t));
    if (form == DW_EH_PE_sdata4)
        return (int32_t)read_fixed(reader, sizeof(int32_t));
    if (form != DW_EH_PE_uleb128)
        return read_fixed(reader, sizeof(uint64_t));
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; shift < 64 && byte & 0x80; shift += 7) {
        byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

static uint64_t read_encoded(struct reader *reader, unsigned encoding)
{
    uint64_t base = encoding & DW_EH_PE_pcrel ? reader->address : 0;
    uint64_t value = read_form(reader, encoding & FORM_BITS);
    return value ? base + value : 0;
}

/* Whether a CIE's FDEs start with two pc-relative 32-bit numbers, as all compilers write them. */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
    size_t size = cie->augmentation_data_size;
    return cie->augmentation[0] == 'z' && strchr(cie->augmentation, 'R') && size &&
           cie->augmentation_data[size - 1] == USUAL_ENCODING;
}

static unsigned table_encoding(const Dwarf_CIE *cie)
{
    size_t size = cie->augmentation_data_size;
    return strstr(cie->augmentation, "LR") && size >= 2 ? cie->augmentation_data[size - 2]
                                                        : DW_EH_PE_omit;
}

static struct frame read_frame(struct reader reader, unsigned encoding)
{
    uint64_t start = read_encoded(&reader, USUAL_ENCODING);
    struct frame frame = {{start, start + read_form(&reader, DW_EH_PE_udata4)}};
    if (encoding != DW_EH_PE_omit && read_form(&reader, DW_EH_PE_uleb128))
        frame.exception_table = read_encoded(&reader, encoding);
    return frame;
}

static void read_section(const struct image *image, const struct section *section, frames_t *ret)
{
    Elf_Data data = {.d_buf = (void *)section->bytes, .d_size = section->end - section->start};
    const unsigned char *identity = (const unsigned char *)elf_getident(image->elf, NULL);
    AUTO(map_free) struct map encodings = {0}; /* of the usual CIEs' exception tables */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; !dwarf_next_cfi(identity, &data, true, at, &next, &entry);
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            if (has_usual_encoding(&entry.cie))
                *map_at(&encodings, at) = table_encoding(&entry.cie);
            continue;
        }
        const uint64_t *encoding = map_find(&encodings, entry.fde.CIE_pointer);
        struct reader reader = {section, section->start + (entry.fde.start - section->bytes)};
        if (encoding)
            vec_push(ret, read_frame(reader, *encoding));
    }
}

static void read_frames(const struct image *image, frames_t *ret)
{
    vec_each (section, &image->sections)
        if (!strcmp(section->name, ".eh_frame"))
            read_section(image, section, ret);
}

void unwind_functions(const struct image *image, ranges_t *ret)
{
    AUTO_VEC frames_t frames = {0};
    read_frames(image, &frames);
    vec_each (frame, &frames)
        vec_push(ret, frame->function);
}

/* After a header, the table has a row for each stretch of calls: its start and length, its landing
 * pad, and an action. */
static void read_exception_table(struct reader reader, struct range function, u64s_t *ret)
{
    unsigned encoding = read_fixed(&reader, 1);
    uint64_t base = encoding == DW_EH_PE_omit ? function.start : read_encoded(&reader, encoding);
    if (read_fixed(&reader, 1) != DW_EH_PE_omit)
        read_form(&reader, DW_EH_PE_uleb128); /* where the types are */
    unsigned form = read_fixed(&reader, 1) & FORM_BITS;
    uint64_t size = read_form(&reader, DW_EH_PE_uleb128);
    uint64_t end = MIN(reader.address + size, reader.section->end);
    for (uint64_t rows = 0; reader.address < end && rows < function.end - function.start; rows++) {
        read_form(&reader, form);
        read_form(&reader, form);
        uint64_t pad = read_form(&reader, form);
        read_form(&reader, DW_EH_PE_uleb128);
        if (pad)
            vec_push(ret, base + pad);
    }
}

void unwind_landing_pads(const struct image *image, u64s_t *ret)
{
    AUTO_VEC frames_t frames = {0};
    read_frames(image, &frames);
    vec_each (frame, &frames) {
        struct reader reader = {image_section_at(image, frame->exception_table),
                                frame->exception_table};
        if (reader.section)
            read_exception_table(reader, frame->function, ret);
    }
}
