#include "records.h"

#include <stdio.h>

volatile long sink;

int main(int argc, char **argv)
{
    static uint8_t input[4096];
    FILE *file = fopen(argv[1], "rb");
    if (!file)
        return 2;
    size_t size = fread(input, 1, sizeof input / 2, file);
    fclose(file);
    for (size_t at = 0; at + 2 + input[at + 1] <= size; at += 2 + input[at + 1])
        take_record(input[at], input + at + 2, input[at + 1]);
    return 0;
}
