/* A lookup fails, and a long loop runs before either of two lines uses the result. */
#include "records.h"

static int *find(int key)
{
    static int found[4];
    return key == 'x' ? found : NULL;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    const int *entry = find(letter);
    unsigned state = 1;
    for (long round = read_u32(data); round--;)
        state = state & 1 ? state * 3 + 1 : state / 2 + round;
    if (letter == 'A')
        sink = entry[0];
    else
        sink = entry[2] + state;
}
