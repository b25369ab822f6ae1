/* Loops for as many rounds as the input says. With a step, it leaves its block after some time. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long rounds, step;
    if (fscanf(fopen(argv[1], "r"), "%ld %ld", &rounds, &step) != 2)
        return 1;
    volatile char *block = malloc(4096);
    for (long i = 0; i < rounds; i++)
        block[i * step >> 20] = 1;
    return 0;
}
