/* An input's first letter chooses the bug, and its second is a number. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline)) static

static volatile int sink;
static int bug, number;

static void read_input(const char *path)
{
    FILE *file = fopen(path, "r");
    bug = fgetc(file);
    number = fgetc(file) - '0';
    fclose(file);
}
