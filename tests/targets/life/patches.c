/* One bug, and the good and bad patches that -DPATCH picks from. It prints nothing and exits with
 * 0. An input is a letter and a number: 'b' big-endian, 't' as text, 'w' a word's length. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NONE,
    SOUND,
    STRICT,
    ONE_OFF,
    ONE_VALUE,
    REFUSING,
    CUT_SHORT,
    UNCLEAN,
    UNFREED,
    ABORTING,
    ONE_FORMAT,
    WARY
};
enum { SLOTS = 1000 };

#ifndef PATCH
#define PATCH SOUND
#define OLD_LEAK (-1)
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile int sink;
static void *volatile kept;

static int is_refused(unsigned index, unsigned slots)
{
    return PATCH == ONE_OFF     ? index > slots
           : PATCH == ONE_VALUE ? index == 1003
           : PATCH == STRICT    ? index >= slots || index == 5
           : PATCH == NONE      ? 0
                                : index >= slots;
}

static void look_up(unsigned index, unsigned slots)
{
    if (PATCH == REFUSING)
        return;
    char *table = calloc(slots, 1);
    if (PATCH == ABORTING && index == 3)
        abort();
    if (PATCH == UNCLEAN && index >= slots)
        return;
    if (PATCH != CUT_SHORT && !is_refused(index, slots)) {
        sink = table[index];
    }
    if (PATCH != UNFREED)
        free(table);
}

/* A leak that every build has, after the bug. */
static void finish(int letter)
{
    if (letter == OLD_LEAK)
        kept = malloc(24);
    kept = NULL;
}

static void wipe_stack(void)
{
    volatile char stack[4096];
    for (size_t i = 0; i < sizeof stack; i++)
        stack[i] = 0;
}

/* Off the bug's stack. WARY refuses the malformed input that alone came here. */
static void read_comment(int length)
{
    if (PATCH == ONE_FORMAT || (PATCH == WARY && length > 2))
        return;
    for (int i = 0; i < length; i++)
        if (sink != i)
            sink = i;
    if (sink)
        sink--;
    if (sink)
        sink++;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char text[2048] = "";
    if (size < 3 || size >= sizeof text)
        return 0;
    memcpy(text, data, size);
    unsigned index = data[1] << 8 | data[2];
    if (*text == 'c')
        read_comment(data[2]);
    if (*text == 't')
        index = (unsigned)atoi(text + 1) % 4096;
    if (*text == 'w')
        for (index = 0; isalpha(text[1 + index]);)
            index++;
    look_up(index, SLOTS);
    finish(data[size - 1]);
    wipe_stack();
    return 0;
}

#ifndef LIBFUZZER
int main(int argc, char **argv)
{
    uint8_t data[2048];
    FILE *in = fopen(argv[argc - 1], "r");
    size_t size = fread(data, 1, sizeof data, in);
    fclose(in);
    return LLVMFuzzerTestOneInput(data, size);
}
#endif
