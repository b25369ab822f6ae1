/* One routine overruns its own buffer for four callers. A table's overrun is another bug. */
#include "records.h"

static int palette[8];

static APART void set_label(const uint8_t *text, unsigned size)
{
    char label[24];
    memcpy(label, text, size);
    label[size] = 0;
    sink += (long)strlen(label);
}

static void read_title(const uint8_t *text, unsigned size)
{
    set_label(text, size);
    sink += 1;
}

static void read_author(const uint8_t *text, unsigned size)
{
    if (size > 1)
        set_label(text + 1, size - 1);
    sink += 2;
}

static void read_album(const uint8_t *text, unsigned size)
{
    sink += size;
    set_label(text, size);
    sink += 3;
}

static void read_genre(const uint8_t *text, unsigned size)
{
    for (; size && *text == ' '; size--)
        text++;
    set_label(text, size);
    sink += 4;
}

static void count_colour(unsigned index)
{
    sink += palette[index]++;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    switch (letter) {
    case 'a':
        return read_title(data, size);
    case 'b':
        return read_author(data, size);
    case 'c':
        return read_album(data, size);
    case 'd':
        return read_genre(data, size);
    case 'P':
        return count_colour(*data);
    default:
        return;
    }
}
