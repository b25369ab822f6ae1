/* Bugs whose fix lies some lines away from the crash. The input names one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))

/* Stores to it keep the lines of interest apart. */
static volatile int sink;

int *table;
volatile int slot;

// clang-format off
KEPT int nest(int depth) { /* entry */
    // clang-format on
    sink = 1;
    sink = 2;
    sink = 3;
    sink = 4;
    if (sink)
        sink = nest(depth + 1); /* recursive call */
    return depth;
}

KEPT void enlarge(void)
{
    table = realloc(table, 1024 * sizeof *table);
}

KEPT void grow(void)
{
    int *first = table; /* taken */
    sink = 1;
    sink = 2;
    sink = 3;
    sink = 4;
    enlarge(); /* moved */
    sink = 1;
    sink = 2;
    sink = 3;
    sink = 4;
    *first = sink;
}

KEPT void choose(const char *name)
{
    slot = name[0] / 20; /* stored */
    sink = 1;
    sink = 2;
}

KEPT void use(void)
{
    table[slot] = 1;
}

int main(void)
{
    char name[8] = "";
    if (!fgets(name, sizeof name, stdin))
        return 0;
    table = calloc(4, sizeof *table);
    if (!strcmp(name, "nest"))
        sink = nest(sink);
    if (!strcmp(name, "grow"))
        grow();
    if (!strcmp(name, "index")) {
        choose(name);
        use();
    }
    return 0;
}
