/* One bug for each form of guard. The input is the bug's letter and two numbers. */
#include <stdio.h>
#include <stdlib.h>

struct table {
    int count;
    int *cells;
};

static volatile int sink;

__attribute__((noinline)) static void fill(struct table *table, int count)
{
    table->count = count;
    table->cells = calloc(count, sizeof *table->cells);
}

/* Not static, lest it be handed the cells alone. */
void look_up(const struct table *table, int row);
__attribute__((noinline)) void look_up(const struct table *table, int row)
{
    sink = table->cells[row];
}

__attribute__((noinline)) static void grow(struct table *table, int count)
{
    if (count > table->count)
        table->cells = realloc(table->cells, count * sizeof *table->cells);
}

__attribute__((noinline)) static void append(struct table *table, int count)
{
    int *first = table->cells;
    grow(table, count);
    sink = *first;
}

__attribute__((noinline)) static int descend(int levels, int step)
{
    int below = levels > 0 ? descend(levels - step, step) : 0;
    sink = below;
    return below + 1;
}

/* Whether it fails is decided by two branches, and by no value that the fault uses. */
__attribute__((noinline)) static void refuse(int a, int b)
{
    static volatile int is_even;
    if (a % 2 == 0)
        is_even = 1;
    if (is_even && b == 3)
        __builtin_trap();
}

int main(void)
{
    struct table table;
    int bug = fgetc(stdin), a = fgetc(stdin), b = fgetc(stdin);
    if (a <= 0 || b < 0)
        return 0;
    fill(&table, a);
    if (bug == 'i')
        look_up(&table, b);
    else if (bug == 's')
        append(&table, b);
    else if (bug == 'r')
        descend(a, b);
    else if (bug == 'n')
        refuse(a, b);
    free(table.cells);
    return 0;
}
