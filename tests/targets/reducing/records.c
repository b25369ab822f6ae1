/* After a header come records: a letter, a length and so many bytes. A cut that is not between two
 * records mostly leaves a list with a stride of zero, whose walk never ends. */
#include <stdio.h>
#include <string.h>

static unsigned char file[1 << 18];
static volatile int result;

static void walk(const unsigned char *list, unsigned size)
{
    for (unsigned at = 0; at < size; at += list[at] & 1)
        result++;
}

int main(int argc, char **argv)
{
    size_t size = fread(file, 1, sizeof file, fopen(argv[1], "rb"));
    if (memcmp(file, "\x89REC\r\n\x1a", 7) != 0)
        return 1;
    for (size_t at = 7; at + 2 <= size && at + 2 + file[at + 1] <= size; at += 2 + file[at + 1]) {
        if (file[at] == 'D' && file[at + 1] == 2)
            result = 1000 / (file[at + 2] - file[at + 3]);
        else
            walk(file + at + 2, file[at + 1]);
    }
    return 0;
}
