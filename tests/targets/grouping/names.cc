// The first byte chooses a bug, and the next two feed it. Each needs another kind of name.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#define APART extern "C" __attribute__((noinline))

struct Base {
    int id;
};

struct Canvas : Base {
    int width;
    __attribute__((noinline)) int share() const
    {
        return 1000 / width;
    }
};

struct Glyph {
    short left;
    signed char shift;
};

uint8_t input[8];
uint16_t curve[100];
unsigned position;
Glyph glyphs[4];
char *missing;

APART unsigned read_number(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

APART int look_up()
{
    return curve[position];
}

APART int shifted(const char *row, const Glyph *glyph)
{
    return row[glyph[0].shift];
}

APART int first_missing()
{
    return *missing;
}

APART int scale(int divisor)
{
    return 1000 / divisor;
}

APART int in_frame(const uint8_t *bytes)
{
    volatile int counts[6] = {0};
    return counts[bytes[0]];
}

int main()
{
    if (fread(input, 1, sizeof input, stdin) < 3)
        return 1;
    static Canvas canvas;
    char *row = static_cast<char *>(calloc(16, 1));
    int result = 0;
    switch (input[0]) {
    case 'g':
        position = read_number(input + 1);
        result = look_up();
        break;
    case 't':
        canvas.width = input[1];
        result = canvas.share();
        break;
    case 's':
        glyphs[1].shift = static_cast<signed char>(input[1]);
        result = shifted(row, &glyphs[1]);
        break;
    case 'n':
        result = first_missing();
        break;
    case 'p':
        result = scale(input[1] + input[2]);
        break;
    case 'f':
        result = in_frame(input + 1);
        break;
    default:
        break;
    }
    free(row);
    return result == 1;
}
