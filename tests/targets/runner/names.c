/* Opens its input, and prints that file's name. */
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        puts("usage: names FILE");
    else if (fopen(argv[1], "r"))
        fprintf(stderr, "[%s]\n", strrchr(argv[1], '/') + 1);
    return 0;
}
