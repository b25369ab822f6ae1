/* Bugs that a check of the compiler's or of libc's stops, each in a place that others share. */
#include "records.h"

#include <string.h>

static char author[24], title[40];
static int depth = 8;

static inline __attribute__((always_inline)) void store(char *to, const uint8_t *from, unsigned n)
{
    memcpy(to, from, n);
    sink += to[0];
}

APART static void scale_box(const uint8_t *data)
{
    int width = read_u32(data);
    int height = read_u32(data + 4);
    sink = width * 20;
    sink = height * 36;
}

APART static void set_depth(int bits)
{
    depth = bits;
}

APART static void make_mask(void)
{
    sink = (1U << depth) - 1;
}

APART static void make_step(void)
{
    sink = 0xffffU >> depth;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    if (letter == 'A')
        store(author, data, size);
    else if (letter == 'T')
        store(title, data, size);
    else if (letter == 'B')
        scale_box(data);
    else if (letter == 'D')
        set_depth(data[0]);
    else if (letter == 'm')
        make_mask();
    else
        make_step();
}
