/* main() for a target whose input is a list of commands: a letter and a number, of a byte each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#ifndef FIX
#define FIX 0
#endif

static volatile long result;
static void obey(int letter, const unsigned char *number);

int main(int argc, char **argv)
{
    static unsigned char input[256];
    FILE *file = fopen(argv[1], "rb");
    size_t size = fread(input, 1, sizeof input, file);
    fclose(file);
    for (size_t at = 0; at + 1 < size; at += 2)
        obey(input[at], input + at + 1);
    return 0;
}
