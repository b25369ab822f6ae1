/* A libFuzzer entry point. The input's first byte says what it does. */
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void *volatile kept;

__attribute__((noinline)) static void give_up(void)
{
    exit(1);
}

__attribute__((noinline)) static void finish_early(void)
{
    exit(0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    switch (size ? data[0] : 0) {
    case 'N':
        return size > 2 ? *(volatile int *)kept : 0;
    case 'X':
        give_up();
        break;
    case 'Z':
        finish_early();
        break;
    case 'L':
        kept = malloc(7);
        kept = NULL;
        break;
    case 'M':
        kept = malloc((size_t)1 << 50);
        *(volatile char *)kept = 1;
        break;
    default:
        break;
    }
    return 0;
}
