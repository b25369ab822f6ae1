/* A command is a letter and a number. 'p' and 't' share one bug, and 'l' has its own. */
#include <stdlib.h>

static long *volatile shelves;
static char *volatile labels;
static volatile long seen;

__attribute__((noinline)) static void visit(const unsigned char *command)
{
    unsigned shelf = command[1];
    if (command[0] == 'p')
        shelves[shelf] = 7;
    else
        seen = shelves[shelf];
}

__attribute__((noinline)) static void label(const unsigned char *command)
{
    seen = labels[command[1]];
}

__attribute__((noinline)) static void obey(const unsigned char *command)
{
#ifndef WITHOUT_MEMORY
    shelves = calloc(4, sizeof *shelves);
    labels = calloc(4, 1);
#endif
    if (command[0] == 'l')
        label(command);
    else
        visit(command);
    free(shelves);
    free(labels);
}
