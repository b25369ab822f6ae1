/* libFuzzer's entry points. With INITIALIZE, no case runs unless the initializer has. */
#include "cases.h"

#ifdef INITIALIZE
static volatile int ready;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    ready = *argc > 0 && **argv;
    return 0;
}
#else
static const int ready = 1;
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (ready)
        run_input(data, size);
    return 0;
}
