/* Reads an object file's private data, symbols and source lines, as objdump and nm do. */
#include "sysdep.h" /* must come first */

#include "bfd.h"

static void read_lines(bfd *object, FILE *sink)
{
    long size = bfd_get_symtab_upper_bound(object);
    if (size <= 0 || size > 1 << 20)
        return;
    asymbol **symbols = malloc(size);
    long count = bfd_canonicalize_symtab(object, symbols);
    const char *file, *function;
    unsigned line;
    for (long i = 0; i < count && i < 16; i++) {
        bfd_print_symbol(object, sink, symbols[i], bfd_print_symbol_all);
        bfd_find_nearest_line(object, symbols[i]->section, symbols, symbols[i]->value, &file,
                              &function, &line);
    }
    bfd_close(object);
    free(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *sink;
    sink = sink ?: fopen("/dev/null", "w");
    bfd_init();
    FILE *stream = size ? fmemopen((void *)data, size, "rb") : NULL;
    bfd *object = stream ? bfd_openstreamr("input", NULL, stream) : NULL;
    if (object && bfd_check_format(object, bfd_object)) {
        bfd_print_private_bfd_data(object, sink);
        read_lines(object, sink);
    } else if (object) {
        bfd_close(object);
    }
    return 0;
}
