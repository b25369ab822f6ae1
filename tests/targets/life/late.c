/* Crashes only after a while ('s'), or after taking much memory ('m'). 'h' never ends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int *volatile nowhere;
static char *volatile block;

int main(int argc, char **argv)
{
    int letter = fgetc(fopen(argv[1], "r"));
    if (letter == 's')
        for (struct timespec left = {0, 500000000}; nanosleep(&left, &left);)
            continue;
    for (int i = 0; letter == 'm' && i < 300; i++)
        memset(block = malloc(1 << 20), 1, 1 << 20);
    while (letter == 'h')
        continue;
    return letter == 's' || letter == 'm' ? *nowhere : 0;
}
