/* Hangs and demands for memory. An input is a letter, and then a number in four bytes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile unsigned long total;
static void *volatile kept;
static volatile unsigned char links[4] = {0, 2, 3, 1};

APART static void digest(unsigned value)
{
    for (unsigned i = 0; i < 40 + value % 7; i++)
        total = total * 33 + i;
}

static void skip_fields(unsigned step, unsigned value)
{
    for (unsigned at = 0; at < 100; at += step)
        digest(value);
}

APART static void walk(unsigned at)
{
    while (at) {
        digest(at);
        at = links[at];
    }
}

APART static void repeat(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        digest(1);
}

/* Only the innermost call goes round for ever. */
APART static void descend(unsigned depth)
{
    do {
        if (depth)
            descend(depth - 1);
        digest(depth);
    } while (links[1]);
}

APART static void nap(void)
{
    usleep(500);
    total++;
}

APART static void wait_for_peer(void)
{
    while (links[1])
        nap();
}

APART static void wait_for_lock(void)
{
    while (links[2])
        nap();
}

APART static void *take(size_t size)
{
    char *block = malloc(size + 16);
    if (!block)
        exit(1);
    return memset(block, 1, size);
}

APART static void load_table(size_t rows)
{
    kept = take(rows * 4096);
}

APART static void load_names(size_t names)
{
    kept = take(names * 8192);
}

APART static void collect(void)
{
    while (links[1])
        kept = take(1 << 16);
}

APART static void gather(void)
{
    while (links[2])
        kept = take(1 << 15);
}

int main(int argc, char **argv)
{
    unsigned char input[5] = {0};
    FILE *file = fopen(argv[1], "rb");
    if (!file || !fread(input, 1, sizeof input, file))
        return 2;
    uint32_t number;
    memcpy(&number, input + 1, sizeof number);
    switch (input[0]) {
    case 'f':
        skip_fields(number >> 8, number);
        break;
    case 'F':
        skip_fields(number >> 16, 3);
        break;
    case 'w':
        walk(number & 3);
        break;
    case 'r':
        repeat(number);
        break;
    case 'd':
        descend(number);
        break;
    case 'p':
        wait_for_peer();
        break;
    case 'l':
        wait_for_lock();
        break;
    case 'b':
        pause();
        break;
    case 't':
        load_table(number);
        break;
    case 'T':
        load_table(number / 2);
        break;
    case 'n':
        load_names(number);
        break;
    case 'c':
        collect();
        break;
    case 'g':
        gather();
        break;
    case 'o':
        kept = calloc(number, (size_t)1 << 60);
        break;
    }
    return 0;
}
