/* A library for LD_PRELOAD whose presence shows. */
#include <unistd.h>

int getpagesize(void)
{
    return 42;
}
