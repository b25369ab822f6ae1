#include "commands.h"

static struct {
    int depth, gain, bias, rows, columns;
} header;

static int get_byte(const unsigned char *at)
{
    return *at;
}

/* Its own bug, whoever calls it. */
APART static int get_tag(const unsigned char *at)
{
    return at[0] << 25;
}

APART static unsigned power(int exponent)
{
    return 1U << exponent;
}

APART static int get_bits(const unsigned char *at, int count)
{
    static unsigned buffer;
    static int held;
    if (held < count) {
        buffer = buffer << 8 | *at;
        held += 8;
    }
    held -= count;
    return buffer >> held & ((1 << count) - 1);
}

static int thrice(const unsigned char *at)
{
    return (*at << 23) * 3;
}
static int fivefold(const unsigned char *at)
{
    return (*at << 23) * 5;
}

static void obey(int letter, const unsigned char *number)
{
    switch (letter) {
    case 'D':
        header.depth = get_byte(number) & (FIX == 1 ? 15 : 255);
        break;
    case 'G':
        header.gain = get_byte(number);
        break;
    case 'B':
        header.bias = get_byte(number);
        break;
    case 'R':
        header.rows = get_byte(number) << 12;
        break;
    case 'C':
        header.columns = get_byte(number) << 12;
        break;
    case 'm':
        result = (1U << header.depth) - 1;
        break;
    case 's':
        result = 0x80000000U >> header.depth;
        break;
    case 'p':
        result = power(header.depth + 1);
        break;
    case 'g':
        result = power(*number ? header.gain : header.bias);
        break;
    case 'a':
        result = header.rows * header.columns;
        break;
    case 't':
        result = get_tag(number);
        break;
    case 'u':
        result = get_tag(number) / 2;
        break;
    case 'i':
        result = power(get_bits(number, 7));
        break;
    case 'j':
        result = power(get_bits(number, 6) + 1) / 3;
        break;
    case 'x':
        result = thrice(number);
        break;
    case 'y':
        result = fivefold(number);
    }
}
