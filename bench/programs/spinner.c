/* Walks a file of records: a letter, a digit that is the record's size, and its data.
 * A size of 0 makes either of the two walks go on for ever. The first byte chooses the walk.
 * Built with -std=gnu99, in which the compiler may not assume that a loop ends. */
#include <stdio.h>

static unsigned sum_records(const char *data, size_t size)
{
    unsigned sum = 0;
    for (size_t at = 1; at + 1 < size; at += data[at + 1] & 15)
        sum += data[at];
    return sum;
}

static size_t find_end(const char *data, size_t size)
{
    size_t at = 1;
    while (at + 1 < size && data[at] != 'e')
        at += data[at + 1] & 15;
    return at;
}

int main(int argc, char **argv)
{
    char data[256];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 1;
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    if (size)
        printf("%zu\n", data[0] == 's' ? sum_records(data, size) : find_end(data, size));
    return 0;
}
