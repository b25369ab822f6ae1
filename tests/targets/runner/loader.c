/* Passes each input on to the library that $PLUGIN names. */
#include "cases.h"

#include <dlfcn.h>
#include <stdlib.h>

void run_input(const uint8_t *data, size_t size)
{
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    void (*run)(const uint8_t *, size_t) = dlsym(plugin, "run_input");
    run(data, size);
}
