/* Each input fails only with one setting of NAME.options. */
#include <stdlib.h>
#include <string.h>

static int is_strict;
static char *volatile block;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    for (int i = 1; i < *argc; i++)
        is_strict |= !strcmp((*argv)[i], "-strict=1");
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    char letter = size > 1 ? data[1] : 0;
    if (letter == 'f' && is_strict)
        abort();
    if (letter == 'e' && getenv("GODEBUG"))
        __builtin_trap();
    if (letter == 'u' && getenv("UNLISTED"))
        *block = 0;
    if (letter == 'a') {
        block = malloc(1);
        if (*block == 'Z')
            block[1] = 0;
        free(block);
    }
    return 0;
}
