/* Two functions run generated code that faults. The second argument says what that looks like. */
#include "input.h"

#include <string.h>
#include <sys/mman.h>

typedef int routine(int *, int (*)(int *));

static char shape;

APART int fetch(int *cell)
{
    return *cell;
}

APART routine *generate(void)
{
    const char *code = shape == 'f'   ? "\x55\x48\x89\xe5\x8b\x07\x5d\xc3" /* a frame, and a load */
                       : shape == 'l' ? "\x8b\x07\xc3"                     /* only the load */
                       : shape == 's'
                           ? "\x55\x53\x31\xed\x8b\x07\x5b\x5d\xc3" /* rbp is saved and cleared */
                           : "\x53\xff\xd6\x5b\xc3";                /* calls fetch() */
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (routine *)strcpy(page, code);
}

APART void run(int *cell)
{
    sink += generate()(cell, fetch);
}

APART void query(void)
{
    run((int *)(4L * number));
    sink++;
}

APART void update(void)
{
    run((int *)(8L * number));
    sink--;
}

int main(int argc, char **argv)
{
    read_input(argv[1]);
    shape = *argv[2];
    if (bug == 'a')
        query();
    if (bug == 'b')
        update();
}
