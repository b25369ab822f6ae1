/* Uses the file that its input names, in the way that the input's first letter says. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char input[256] = "", *path = input + 2;
    read(open(argv[argc - 1], O_RDONLY), input, sizeof input - 1);
    struct stat status;
    switch (*input) {
    case 'r':
        return !fopen(path, "r");
    case 's':
        return stat(path, &status);
    case 'w':
        return fputs("more", fopen(path, "w")) < 0;
    case 'u':
        return !fopen(path, "r+");
    case 'v':
        return !getenv(path);
    case 'e':
        for (char **entry = argv + argc + 1; *entry; entry++)
            if (!strncmp(*entry, "FOUND_BY_WALKING=", 17))
                return 1;
        break;
    case 'l':
        return !opendir(path);
    case 'c':
        return chdir("sub") || !fopen(path, "r");
    case 'a':
        return openat(open("sub", O_RDONLY), path, O_RDONLY) < 0;
    case 'x':
        return execl(path, path, NULL);
#ifndef STATIC
    case 'd':
        return !dlopen(path, RTLD_NOW);
#endif
    case 'm':
        for (int i = 0; i < 10000; i++) {
            sprintf(path, "missing-%d", i);
            access(path, F_OK);
        }
    }
    return 0;
}
