/* Bad values that travel before they fault. An input is a letter for the case, then its bytes. */
#include "cases.h"

#include <stdlib.h>

static volatile long sink;
static volatile size_t four = 4; /* so that memcpy() stays a call */
static volatile unsigned noted;
static char *volatile block;

KEPT unsigned fetch(const uint8_t *at)
{
    return *at;
}

KEPT void note(unsigned number)
{
    noted = number;
}

KEPT void touch(uintptr_t address)
{
    sink = *(volatile char *)address;
}

KEPT void relay(const uint8_t *data)
{
    static unsigned before, after;
    note(fetch(data + 3));
    before = noted;
    memcpy(&after, &before, four);
    touch(after);
}

KEPT void churn(long rounds)
{
    static volatile long cells[64];
    for (long i = 0; i < rounds; i++)
        cells[i & 63] = i * 3;
}

KEPT void relay_late(const uint8_t *data)
{
    note(fetch(data + 3));
    churn((data[1] - '0') * 100000L);
    touch(noted);
}

KEPT int *find_slot(unsigned key)
{
    static int slots[4];
    return key < 4 ? &slots[key] : NULL;
}

KEPT void use_slot(const uint8_t *data)
{
    sink = *find_slot(data[1] - '0');
}

KEPT void allocate(size_t size)
{
    block = calloc(1, size);
}

KEPT unsigned read_index(const uint8_t *at)
{
    return *at - '0';
}

KEPT void look_up(unsigned index)
{
    sink = block[index];
}

KEPT void look_up_each(const uint8_t *data, size_t size)
{
    allocate(8);
    for (size_t i = 1; i < size; i++) {
        if (data[i] == '!')
            abort();
        unsigned index = read_index(data + i);
        if (index == 5)
            return;
        look_up(index);
    }
}

KEPT void look_up_twice(const uint8_t *data)
{
    allocate(8);
    look_up(read_index(data + 1));
    look_up(read_index(data + 2));
    sink++;
}

/* Its frame has `room` bytes, which keep what earlier calls left there. */
KEPT void look_up_beside(unsigned index, size_t room)
{
    char *volatile unused = __builtin_alloca(room);
    look_up(index);
    sink += unused != NULL;
}

KEPT void look_up_in_frames(const uint8_t *data)
{
    allocate(8);
    look_up_beside(read_index(data + 1), 8192);
    sink++;
}

KEPT void look_up_deep(const uint8_t *data)
{
    volatile char depth[200];
    depth[0] = 1;
    look_up_twice(data);
    sink += depth[0];
}

KEPT void look_up_over_old_calls(const uint8_t *data)
{
    look_up_deep(data);
    look_up_beside(data[3] - '0', 1024);
    sink++;
}

KEPT unsigned area(unsigned width, unsigned height)
{
    return width * height;
}

KEPT void fill_rows(const uint8_t *data)
{
    unsigned width = fetch(data + 1) << 20 | 1, height = fetch(data + 2) << 6;
    allocate(area(width, height));
    for (size_t x = 0; x < width; x++)
        ((volatile char *)block)[x] = 1;
}

KEPT void release(void)
{
    free(block);
    sink++;
}

KEPT void use_stale(void)
{
    char *volatile neighbour = malloc(40);
    allocate(40);
    release();
    free(neighbour);
    look_up(12);
}

KEPT void exit_scope(void)
{
    sink--;
}

KEPT void give_up(void)
{
    if (sink)
        exit_scope();
    abort();
}

KEPT void check_depth(const uint8_t *data)
{
    if (fetch(data + 2) > 'm')
        give_up();
    exit_scope();
    sink++;
}

KEPT void divide(const uint8_t *data)
{
    sink = 600 / (int)read_index(data + 1);
}

void run_input(const uint8_t *data, size_t size)
{
    switch (data[0]) {
    case 'r':
        return relay(data);
    case 'l':
        return relay_late(data);
    case 'n':
        return use_slot(data);
    case 'i':
        return look_up_each(data, size);
    case 't':
        return look_up_twice(data);
    case 'f':
        return look_up_in_frames(data);
    case 'o':
        return look_up_over_old_calls(data);
    case 'w':
        return fill_rows(data);
    case 's':
        return use_stale();
    case 'c':
        return check_depth(data);
    case 'd':
        return divide(data);
    default:
        return;
    }
}
