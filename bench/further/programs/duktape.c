#include "duktape.h"
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    duk_context *context = duk_create_heap_default();
    duk_peval_lstring(context, (const char *)data, size);
    duk_destroy_heap(context);
    return 0;
}
