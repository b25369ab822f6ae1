/* Has a start-up of ROUNDS rounds and a nap. It reads its own file a byte at a time, before the
 * input and after. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef ROUNDS
#define ROUNDS 10
#endif

static volatile int sink, *nowhere;
static int own_file;

__attribute__((noinline)) static int next_byte(void)
{
    unsigned char byte = 0;
    read(own_file, &byte, 1);
    return byte;
}

__attribute__((noinline)) static void work(long rounds)
{
    for (long i = 0; i != rounds; i++)
        if (i % 3)
            sink++;
}

__attribute__((noinline)) static int twice(int number)
{
    return 2 * number;
}

__attribute__((noinline)) static void handle(char command)
{
    fprintf(stderr, "%c %d\n", next_byte(), twice(command));
    work(command == 'l' ? -1 : 10);
    if (command == 'c')
        *nowhere = 1;
    if (command == 'f' && !fork())
        _exit(0);
    if (command == 'f')
        wait(NULL);
}

int main(int argc, char **argv)
{
    own_file = open(argv[0], O_RDONLY);
    next_byte();
    work(ROUNDS);
    usleep(25000);
    fputs("ready\n", stderr);
    struct stat status;
    if (argv[1] && !stat(argv[1], &status))
        fprintf(stderr, "%ld bytes in %s\n", status.st_size, argv[1]);
    handle(getc(argv[1] ? fopen(argv[1], "r") : stdin));
    return 0;
}
