/* A failed lookup is stored, and four functions use it. A zero divisor is another bug. */
#include "records.h"

struct font {
    int size, widths[16];
    char name[12];
};

static struct font fonts[] = {{10}, {12}, {14}}, *current = fonts;

static struct font *find_font(unsigned number)
{
    return number < 3 ? &fonts[number] : NULL;
}

static void select_font(unsigned number)
{
    current = find_font(number);
}

static void measure(const uint8_t *text, unsigned size)
{
    while (size--)
        sink += current->widths[*text++ & 15];
}

static void start_line(void)
{
    sink += current->size * 6 / 5;
}

static void describe(void)
{
    sink += (long)strlen(current->name);
}

static void resize(int points)
{
    current->size += points;
}

static void set_columns(int count)
{
    sink += 600 / count;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    switch (letter) {
    case 'f':
        return select_font(*data);
    case 'm':
        return measure(data, size);
    case 'n':
        return start_line();
    case 'd':
        return describe();
    case 'r':
        return resize(*data);
    case 'c':
        return set_columns(*data);
    default:
        return;
    }
}
