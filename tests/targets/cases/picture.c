/* A size wraps in 32 bits, and four functions overrun the short block. A fifth is off by one. */
#include "records.h"

static uint8_t *pixels;
static uint32_t width, height;

static void create(uint32_t columns, uint32_t rows)
{
    if (!columns || !rows || columns * rows > 1 << 20)
        return;
    free(pixels);
    pixels = calloc(1, (uint32_t)(columns * rows));
    width = columns;
    height = rows;
}

static void clear(int shade)
{
    for (size_t y = 0; y < height; y++)
        memset(pixels + y * width, shade, width);
}

static void invert(void)
{
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            pixels[y * width + x] ^= 0xff;
}

static void sum_first_row(void)
{
    for (size_t x = 0; x < width; x++)
        sink += pixels[x];
}

static void draw_dot(uint32_t x)
{
    if (x < width)
        pixels[x] = 1;
}

static void peek_row(size_t y)
{
    if (y <= height)
        sink += pixels[y * width];
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    if (letter == 'N')
        create(read_u32(data), read_u32(data + 4));
    switch (pixels ? letter : 0) {
    case 'c':
        return clear(*data);
    case 'i':
        return invert();
    case 'f':
        return sum_first_row();
    case 'd':
        return draw_dot(read_u32(data));
    case 'p':
        return peek_row(*data);
    default:
        return;
    }
}
