#include "elf/demangle.h"

/* From libiberty. conda-forge's gcc has that library without its header. */
enum { DMGL_NO_OPTS = 0, DMGL_ANSI = 1 << 1 };
char *rust_demangle(const char *mangled, int options);
char *cplus_demangle_v3(const char *mangled, int options);

char *demangle(const char *name)
{
    return rust_demangle(name, DMGL_NO_OPTS) ?: cplus_demangle_v3(name, DMGL_ANSI);
}
