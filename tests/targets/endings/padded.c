/* Crashes if the input's first and last bytes are '<' and '>'. With '[' first, it must be huge. */
#include <stdio.h>

static int *volatile nowhere;

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[1], "r");
    int first = fgetc(file);
    if (fseek(file, -1, SEEK_END) || fgetc(file) != '>')
        return 0;
    if (first == '<' || (first == '[' && ftell(file) > 40 << 20))
        return *nowhere;
    return 0;
}
