#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("igor: out of memory\n", stderr);
        _exit(1);
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, MAX(count, 1), size));
}

void *xmemdup(const void *memory, size_t size)
{
    char *copy = checked(malloc(size + 1));
    if (size)
        memcpy(copy, memory, size);
    copy[size] = '\0';
    return copy;
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xvformat(const char *format, va_list list)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, list) < 0 ? NULL : text);
}

char *xformat(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *text = xvformat(format, list);
    va_end(list);
    return text;
}
