/* Reads a whole file into memory, and takes its last byte as an index without checking it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    struct stat status;
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file || fstat(fileno(file), &status) != 0)
        return 1;
    unsigned char *data = malloc(status.st_size);
    int *counts = calloc(8, sizeof *counts);
    size_t size = fread(data, 1, status.st_size, file);
    fclose(file);
    if (size)
        printf("%d\n", counts[data[size - 1]]);
    free(counts);
    free(data);
    return 0;
}
