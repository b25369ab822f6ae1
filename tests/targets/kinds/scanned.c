/* One call reads a row and a column, and neither is checked. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int row, column = 0;
    int *rows = calloc(4, sizeof *rows);
    int *columns = calloc(4, sizeof *columns);
    if (scanf("%d %d", &row, &column) != 2)
        _Exit(1);
    int sum = rows[row];
    sum += columns[column];
    _Exit(sum);
}
