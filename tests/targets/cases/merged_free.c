/* An optimizer makes one call of the two that free the block, and gives it no line. */
#include <stdio.h>
#include <stdlib.h>

static volatile int first, second, after;

int main(void)
{
    char *volatile block = calloc(1, 8);
    char *held = block;
    if (getchar() == 'a') {
        first = 1;
        free(held);
    } else {
        first = second;
        second = 2;
        free(held);
    }
    after = 1;
    return block[1];
}
