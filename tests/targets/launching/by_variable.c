/* Takes the path from its argument, or else from the end of JOB_1, which must name a .job file. */
#include "shelves.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : getenv("JOB_1");
    if (!path || (argc == 1 && !strstr(path, ".job")))
        return 2;
    FILE *file = fopen(strncmp(path, "file=", 5) ? path : path + 5, "rb");
    unsigned char command[2];
    if (file && fread(command, 1, 2, file) == 2)
        obey(command);
    return 0;
}
