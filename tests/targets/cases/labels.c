/* Three readers each leave a string without its end, and the same three functions run off it. */
#include "records.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *label;

APART static void read_plain(const uint8_t *data, unsigned size)
{
    label = malloc(size);
    memcpy(label, data, size);
}

APART static void read_shifted(const uint8_t *data, unsigned size)
{
    label = malloc(size + 8);
    for (unsigned i = 0; i < size; i++)
        if (data[i] == 'z')
            label[i] = 'a';
        else
            label[i] = data[i] + 1;
}

APART static void read_short(const uint8_t *data)
{
    label = calloc(4, 1);
    strncpy(label, (const char *)data, 4);
}

APART static void measure(void)
{
    sink += strlen(label);
}

APART static void capitalize(void)
{
    for (char *at = label; *at; at++)
        *at &= ~32;
}

APART static void quote(void)
{
    char line[300];
    sink += snprintf(line, sizeof line, "[%s]", label);
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    if (letter == 'P')
        read_plain(data, size);
    else if (letter == 'S')
        read_shifted(data, size);
    else if (letter == 'T')
        read_short(data);
    else if (letter == 'm')
        measure();
    else if (letter == 'c')
        capitalize();
    else
        quote();
}
