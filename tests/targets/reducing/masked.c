/* Two divisions lack a check. The first hides the second, so no crash shows that a reduced input
 * has come to need both fixes. */
#include <stdio.h>

static unsigned char file[256];
static volatile int result;

int main(int argc, char **argv)
{
    size_t size = fread(file, 1, sizeof file, fopen(argv[1], "rb"));
    if (size < 2 || file[0] != 0x89)
        return 1;
    result = 1000 / file[1];
    result = 1000 / file[40];
    return 0;
}
