/* Bugs that show differently on different builds. The input is the bug's letter and a number. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static volatile int sink;

/* UBSan sees every index from 4 on. ASan sees only those that leave the structure. */
__attribute__((noinline)) static void look_up(int index)
{
    struct record {
        int cells[4], rest[4];
    } *record = calloc(1, sizeof *record);
#ifndef FIXED
    sink = record->cells[index];
#endif
    free(record);
}

/* Only UBSan sees this. */
__attribute__((noinline)) static void add(int number)
{
    sink = INT_MAX - 3 + number;
}

int main(void)
{
    int bug = getchar(), number = getchar();
    if (bug == 'i')
        look_up(number);
    else if (bug == 'a')
        add(number);
    return 0;
}
