/* What both harnesses call. An input is a letter for the bug, and a number. */
#include <stdint.h>
#include <stdlib.h>

static volatile int sink;

__attribute__((noinline)) static int look_up(const uint8_t *data, int is_wide)
{
    int *table = calloc(4, sizeof *table);
    int index = data[1];
#ifdef FIXED
    index = index < 4 ? index : 0;
#endif
    int value = table[index];
    free(table);
    return value + is_wide;
}

int library_read(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    if (data[0] == 'i')
        sink = look_up(data, size > 2);
    if (data[0] == 'd') {
        int parts = data[1];
        sink = 1000 / parts;
    }
    return 0;
}
