/* An input is a letter that chooses a bug, and a digit that is its index. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

APART static int peek(const volatile char *place)
{
    return *place;
}

APART static int from_small_block(int index)
{
    char *block = calloc(2, 1);
    return peek(block + index) + 1;
}

APART static int from_large_block(int index)
{
    char *block = calloc(6, 1);
    return peek(block + index) + 2;
}

APART static int from_small_array(int index)
{
    char array[2] = {0};
    return peek(array + index) + 3;
}

APART static int from_large_array(int index)
{
    char array[6] = {0};
    return peek(array + index) + 4;
}

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[1], "rb");
    int bug = fgetc(file);
    int index = fgetc(file) - '0';
    switch (bug) {
    case 'a':
        return from_small_block(index);
    case 'b':
        return from_large_block(index);
    case 'c':
        return from_small_array(index);
    case 'd':
        return from_large_array(index);
    case 'z':
        return peek(argv[argc]);
    }
    return 0;
}
