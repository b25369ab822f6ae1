/* Items that die while a holder still points to them, in each way that a program may keep track. */
#include "records.h"

#include <sanitizer/asan_interface.h>

struct item {
    long count, weight;
    struct item *next, *inner;
    long *style;
    char is_marked, name[15];
};

struct item *held, *other, *spare, *all;
long *buffer;

APART static void *pool_get(void)
{
    static struct item *cells;
    if (!cells)
        __asan_poison_memory_region(cells = calloc(8, sizeof *cells), 8 * sizeof *cells);
    __asan_unpoison_memory_region(++cells, sizeof *cells);
    return cells;
}

APART static void pool_put(struct item *item)
{
    __asan_poison_memory_region(item, sizeof *item);
    sink++;
}

APART static struct item *take(struct item *item)
{
    item->count++;
    return item;
}

APART static void drop(struct item *item)
{
    if (!--item->count)
        free(item);
}

APART static void inspect(void)
{
    struct item *item = take(held);
    drop(item);
    drop(item);
    sink++;
}

APART static void borrow(void)
{
    held = other;
}

APART static struct item *make_collected(void)
{
    struct item *item = calloc(1, sizeof *item);
    item->next = all;
    return all = item;
}

/* It marks neither `spare` nor what an item holds. */
APART static void collect(void)
{
    held->is_marked = 1;
    for (struct item **at = &all, *item; (item = *at);)
        if (item->is_marked) {
            at = &item->next;
        } else {
            *at = item->next;
            free(item);
        }
}

APART static struct item *make_bare(void)
{
    struct item *item = malloc(sizeof *item);
    item->weight = 0;
    return item;
}

APART static void make_box(int size)
{
    held = make_bare();
    if (size)
        held->style = &held->weight;
}

APART static void make_ring(int size)
{
    held = make_bare();
    if (size > 1)
        held->style = &held->count;
}

APART static struct item *look_up(int key)
{
    return key < 0 ? all : NULL;
}

static inline __attribute__((always_inline)) void use_held(int letter, unsigned size)
{
    switch (letter) {
    case 'w':
        held->weight += size;
        break;
    case 'n':
        sink += strlen(held->name);
        break;
    case 's':
        sink += *held->style;
        break;
    case 't':
        held->style[1] = size;
        break;
    }
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    switch (letter) {
    case 'P':
        held = other = pool_get();
        break;
    case 'H':
        pool_put(held);
        break;
    case 'X':
        pool_put(other);
        other = NULL;
        break;
    case 'S':
        other = take(calloc(1, sizeof *other));
        break;
    case 'T':
        held = take(other);
        break;
    case 'I':
        return inspect();
    case 'B':
        return borrow();
    case 'D':
        return drop(other);
    case 'M':
        held = make_collected();
        spare = make_collected();
        held->inner = make_collected();
        break;
    case 'G':
        return collect();
    case 'U':
        held = spare;
        break;
    case 'V':
        held = held->inner;
        break;
    case 'O':
        return make_box(data[0]);
    case 'R':
        return make_ring(data[0]);
    case 'A':
        held = calloc(1, sizeof *held);
        held->style = buffer = calloc(2, sizeof *buffer);
        break;
    case 'E':
        buffer = realloc(buffer, 64);
        break;
    case 'F':
        sink += (buffer = realloc(buffer, 4 * data[0])) != NULL;
        break;
    case 'K':
        held = look_up((int)size);
        sink++;
        break;
    case 'L':
        held = look_up(data[0]);
        break;
    default:
        use_held(letter, size);
    }
}
