/* Reads the file named by the argument, or else standard input. */
#include "cases.h"

#include <fcntl.h>
#include <unistd.h>

const char *input_path;

int main(int argc, char **argv)
{
#ifdef DEFERRED
    __AFL_INIT();
#endif
    static uint8_t data[64];
    input_path = argv[1];
    ssize_t size = read(input_path ? open(input_path, O_RDONLY) : STDIN_FILENO, data, sizeof data);
    if (size < 0)
        return 2;
    run_input(data, size);
    return 0;
}
