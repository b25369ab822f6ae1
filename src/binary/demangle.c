/* Apart from its caller, since libiberty's header declares allocators named like ours. */
#include "binary/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

char *demangle(const char *name)
{
    return rust_demangle(name, DMGL_NO_OPTS) ?: cplus_demangle_v3(name, DMGL_ANSI);
}
