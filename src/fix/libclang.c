#include "fix/libclang.h"

#include "base/memory.h"

#include <dlfcn.h>

enum { OLDEST = 11, NEWEST = 40 };

struct libclang clang;

/* Without a development package, only a name with a version leads to it. */
static void *open_library(void)
{
    void *library = dlopen("libclang.so", RTLD_NOW);
    for (int version = NEWEST; !library && version >= OLDEST; version--) {
        AUTO_FREE char *debian = xformat("libclang-%d.so.1", version),
                       *upstream = xformat("libclang.so.%d", version);
        library = dlopen(debian, RTLD_NOW) ?: dlopen(upstream, RTLD_NOW);
    }
    return library;
}

struct error *libclang_load(void)
{
    if (clang.index)
        return NULL;
    void *library = open_library();
    if (!library)
        return error_create("writing patches takes libclang, which is not installed. On Debian, "
                            "install libclang1; or let another program write them, with --with");
#define LOAD(result, name, parameters) \
    if (!(*(void **)&clang.name = dlsym(library, "clang_" #name))) \
        return error_create("libclang is too old: it lacks clang_" #name);
    CLANG_FUNCTIONS(LOAD)
    clang.index = clang.createIndex(0, 0);
    return NULL;
}

char *libclang_text(struct clang_string string)
{
    char *text = xstrdup(clang.getCString(string) ?: "");
    clang.disposeString(string);
    return text;
}
