/* Two bugs that fail one assertion. -DFIXED mends the first, and leaves a number too big for an
 * int. */
#include <assert.h>
#include <stdio.h>

static void draw_rows(int top, int bottom)
{
    assert(top <= bottom);
}

int main(int argc, char **argv)
{
    unsigned top, bottom;
    if (fscanf(fopen(argv[1], "r"), "%u %u", &top, &bottom) != 2)
        return 1;
#ifdef FIXED
    if (top > bottom)
        return 1;
#endif
    draw_rows(top, bottom);
    return 0;
}
