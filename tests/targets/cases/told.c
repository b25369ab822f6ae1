/* A bug for each first byte, whose diagnosis has something particular to say. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline)) static

struct shelf {
    unsigned count, chosen;
    long *boxes;
};

static volatile long sink;

APART void mark(const unsigned char *data)
{
    long *marks = calloc(12, sizeof *marks);
    int column = (signed char)data[0];
    if (column < 12) /* signed */
        marks[column] = sink;
    sink = marks[0];
    free(marks);
}

APART int pick(struct shelf *shelf, unsigned box)
{
    if (box > shelf->count) /* one off */
        return 0;
    shelf->chosen = box;
    return 1;
}

APART void weigh(const struct shelf *shelf)
{
    sink = shelf->boxes[shelf->chosen];
}

APART void fill(const unsigned char *data)
{
    unsigned pairs = data[0] << 8 | data[1];
    uint16_t room = pairs * 2; /* cut */
    volatile short *cells = malloc(room);
    for (unsigned i = 0; i < pairs; i++)
        cells[i] = 1;
    free((void *)cells);
}

APART void append(const unsigned char *data)
{
    char *line = malloc(2);
    sink = (long)line;
    volatile char *end = line;
    line = realloc(line, 100 + data[0]);
    sink = (long)line;
    *end = 'x';
    free(line);
}

APART void order(const volatile unsigned char *data)
{
    unsigned low = data[0], high = data[1];
    assert(low < high);
    sink = low + high;
}

APART long *find(unsigned key)
{
    if (key > 32) /* refused */
        return NULL;
    sink = key;
    return calloc(1, sizeof(long));
}

APART void stamp(const unsigned char *data)
{
    long *found = find(data[0]);
    sink = *found;
    free(found);
}

int main(void)
{
    unsigned char data[4] = {0};
    if (!fread(data, 1, sizeof data, stdin))
        return 1;
    struct shelf shelf = {data[1], 0, calloc(data[1], sizeof(long))};
    if (data[0] == 's')
        mark(data + 1);
    if (data[0] == 'o' && pick(&shelf, data[2]))
        weigh(&shelf);
    if (data[0] == 'w')
        fill(data + 1);
    if (data[0] == 'm')
        append(data + 1);
    if (data[0] == 'a')
        order(data + 1);
    if (data[0] == 'f')
        stamp(data + 1);
    free(shelf.boxes);
    return 0;
}
