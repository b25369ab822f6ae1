/* A bug for each kind of patch. An input is a letter, a number and a word. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct list {
    int *items;
    size_t count;
};

static volatile int sink;

static int pick(unsigned index)
{
    const unsigned count = 8;
    int *table = calloc(count, sizeof *table);
    if (index > count) {
        free(table);
        return -1;
    }
    sink = table[index];
    free(table);
    return 0;
}

static int pick_from_end(int back)
{
    static int recent[6];
    if (back < 0 || 6 < back)
        return -1;
    sink = recent[back];
    return 0;
}

static int fill(unsigned rows)
{
    if (rows > 5000)
        return -1;
    uint16_t size = rows * 16;
    char *cells = malloc(size);
    for (unsigned row = 0; row < rows; row++)
        cells[row * 16UL] = 1;
    free(cells);
    return 0;
}

static void grow(struct list *list, size_t count)
{
    int *larger = realloc(list->items, count * sizeof *larger);
    if (!larger)
        exit(1);
    list->items = larger;
    list->count = count;
}

static int append(unsigned count)
{
    struct list list = {calloc(4, sizeof(int)), 4};
    int *first = list.items;
    if (count > list.count && count < 1000)
        grow(&list, count);
    sink = *first;
    free(list.items);
    return 0;
}

static int greet(const char *name)
{
    char line[16];
    sprintf(line, "hi %s", name);
    sink = line[0];
    return 0;
}

static int share(int parts)
{
    if (parts < 0)
        return -1;
    assert(parts < 100);
    sink = parts;
    return 0;
}

static int copy_name(const char *name)
{
    char *copy = strdup(name);
    if (*copy == '!')
        return -1;
    sink = *copy != 0;
    free(copy);
    return 0;
}

static int nest(unsigned levels)
{
    volatile char frame[512] = {1};
    if (!levels)
        return 0;
    if (nest(levels - 1) < 0)
        return -1;
    return frame[0];
}

int main(void)
{
    char kind = 0, word[64] = "";
    unsigned number = 0;
    if (scanf("%c%u %63s", &kind, &number, word) < 2)
        return 1;
    int result = kind == 'p'   ? pick(number)
                 : kind == 'e' ? pick_from_end((int)number)
                 : kind == 'f' ? fill(number)
                 : kind == 'a' ? append(number)
                 : kind == 'g' ? greet(word)
                 : kind == 's' ? share((int)number)
                 : kind == 'c' ? copy_name(word)
                               : nest(number);
    return result < 0;
}
