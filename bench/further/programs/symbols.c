#include "demangle.h"
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = strndup((const char *)data, size < 512 ? size : 512);
    free(dlang_demangle(name, DMGL_DLANG));
    free(rust_demangle(name, DMGL_RUST | DMGL_VERBOSE));
    free(name);
    return 0;
}
