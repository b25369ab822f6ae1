#include "commands.h"

enum { ROW = 24 };

struct pen {
    int width, colour, style, cap;
};

static struct pen *pen;
static unsigned char *row;

APART static void *allocate(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

APART static struct pen *new_pencil(int width)
{
    struct pen *made = (struct pen *)allocate(sizeof *made);
    made->width = made->colour = made->cap = width;
    if (FIX == 1)
        made->style = 0;
    return made;
}

APART static struct pen *new_brush(int width)
{
    struct pen *made = (struct pen *)allocate(sizeof *made);
    made->width = made->colour = made->cap = 2 * width;
    return made;
}

APART static void set_colour(int colour)
{
    pen->colour = colour;
}

APART static void fill_ramp(unsigned char *to, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = i + 1;
}

APART static void fill_flat(unsigned char *to, int count)
{
    memset(to, 7, count);
}

APART static void parse_width(int number, int *ret)
{
    if (number > 100)
        *ret = number;
}

APART static void parse_height(int number, int *ret)
{
    if (number > 200)
        *ret = number;
}

APART static void show(int value)
{
    if (value > 77)
        puts("rare");
}

APART static void show_copy(void)
{
    static struct pen copy;
    static volatile size_t size = sizeof copy;
    memcpy(&copy, pen, size);
    show(copy.style);
}

APART static void show_sum(void)
{
    int sum = 0;
    for (int i = 0; i < ROW; i++)
        sum += row[i];
    show(sum);
}

APART static void show_size(int letter, int number)
{
    int size;
    if (letter == 'w')
        parse_width(number, &size);
    else
        parse_height(number, &size);
    show(size);
}

APART static void show_name(int letter, int count)
{
    unsigned char name[ROW];
    if (letter == 'n')
        fill_ramp(name, count);
    else
        fill_flat(name, count);
    show(name[ROW - 2]);
}

static void obey(int letter, const unsigned char *number)
{
    row = row ? row : (unsigned char *)allocate(ROW);
    if (letter == 'P' || letter == 'B')
        pen = letter == 'P' ? new_pencil(*number) : new_brush(*number);
    else if (letter == 'C')
        set_colour(*number);
    else if (letter == 'R')
        fill_ramp(row, *number);
    else if (letter == 'F')
        fill_flat(row, *number);
    else if (letter == 'd')
        show(pen->style + 1);
    else if (letter == 'c')
        show_copy();
    else if (letter == 's')
        show_sum();
    else if (letter == 'e')
        show(row[ROW - 1]);
    else if (letter == 'l')
        result = strlen((char *)row);
    else if (letter == 'w' || letter == 'h')
        show_size(letter, *number);
    else if (letter == 'n' || letter == 'o')
        show_name(letter, *number);
}
