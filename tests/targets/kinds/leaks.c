/* Leaks of many shapes. The input is a letter for the bug and a digit for the way to it.
 * -DFIX="'a'" mends bug a, and -DALWAYS adds a leak to every run. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef FIX
#define FIX 0
#endif
#define APART __attribute__((noinline))

struct item {
    struct item *next, *previous;
    char *name, *note;
};

static volatile int bug, way, total;
static void *volatile seen;
static char *volatile title;
static struct item *volatile kept;

static int is(int letter)
{
    return bug == letter && FIX != letter;
}

APART static void *allocate(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

APART static void release(void *block)
{
    free(block);
}

APART static void look_at(const void *block)
{
    total += *(const volatile char *)block;
}

APART static struct item *new_plain(void)
{
    return allocate(sizeof(struct item));
}

APART static struct item *new_named(void)
{
    struct item *item = allocate(sizeof *item);
    item->name = strdup("name");
    return item;
}

APART static struct item *new_chain(int length)
{
    struct item *first = allocate(sizeof *first), *last = first;
    while (length--) {
        last->next = allocate(sizeof *last);
        last->next->previous = last;
        last = last->next;
    }
    return first;
}

APART static struct item *new_any(void)
{
    return way == 0 ? new_plain() : way == 1 ? new_named() : new_chain(way);
}

APART static void destroy(struct item *item)
{
    for (struct item *next; item; item = next) {
        next = item->next;
        release(item->name);
        if (!is('d'))
            release(item->note);
        release(item);
    }
}

static int two_exits(void)
{
    struct item *item = new_any();
    if (is('a'))
        return 1;
    look_at(item);
    if (is('b'))
        return 2;
    destroy(item);
    return 0;
}

APART static void overwrite(void)
{
    title = way ? strdup("first") : allocate(9);
    if (!is('c'))
        release(title);
    title = NULL;
}

APART static void forget_member(void)
{
    struct item *item = new_any();
    if (way & 1)
        item->note = strdup("note");
    else
        item->note = allocate(3);
    destroy(item);
}

APART static void free_shallowly(void)
{
    struct item *item = new_named();
    look_at(item->name);
    if (is('e'))
        return release(item);
    look_at(item);
    destroy(item);
}

APART static void one_label(void)
{
    char *text = allocate(8), *other = allocate(8);
    if (way == 0)
        goto out;
    look_at(text);
    if (way == 1)
        goto out;
    look_at(other);
    if (way == 2)
        goto out;
    release(text);
out:
    release(other);
}

APART static void skip_rounds(void)
{
    for (int i = 0; i < total % 1 + 4; i++) {
        char *text = allocate(5);
        if (i == way && is('g'))
            continue;
        look_at(text);
        if (i == way && is('h'))
            continue;
        release(text);
    }
}

APART static void fill(struct item **ret)
{
    *ret = new_any();
}

APART static void by_reference(void)
{
    struct item *item;
    fill(&item);
    if (is('i'))
        return;
    look_at(item);
    if (is('j'))
        return;
    destroy(item);
}

APART static struct item *construct(void)
{
    struct item *item = new_plain();
    if (is('k'))
        return NULL;
    total++;
    if (is('l'))
        return NULL;
    return item;
}

APART static void format(void)
{
    char *text;
    if (asprintf(&text, "%d", way) < 0 || is('m'))
        return;
    release(text);
}

APART static void ignore_result(void)
{
    if (is('n'))
        new_any();
    total++;
    if (is('o'))
        new_any();
    total++;
}

APART static void grow(void)
{
    char **names = NULL;
    for (int i = 0; i <= way; i++) {
        names = realloc(names, (i + 1) * sizeof *names);
        names[i] = strdup("name");
    }
    look_at(names);
    if (is('p'))
        return;
    for (int i = 0; i <= way; i++)
        release(names[i]);
    release(names);
}

APART static void set_up(void)
{
#ifdef ALWAYS
    seen = allocate(4096);
    seen = NULL;
#endif
    if (!kept)
        kept = new_named();
}

/* LeakSanitizer takes what is left on the stack for references. */
APART __attribute__((no_sanitize("address"))) static void wipe_stack(void)
{
    volatile char room[4096];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
}

APART static void obey(void)
{
    total += two_exits();
    overwrite();
    forget_member();
    free_shallowly();
    if (is('f'))
        one_label();
    skip_rounds();
    by_reference();
    destroy(construct());
    format();
    ignore_result();
    grow();
    if (is('x'))
        look_at(seen);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    bug = data[0];
    way = data[1] & 3;
    set_up();
    obey();
    wipe_stack();
    return 0;
}

#ifndef LIBFUZZER
int main(int argc, char **argv)
{
    static uint8_t input[64];
    FILE *file = fopen(argv[1], "rb");
    size_t size = fread(input, 1, sizeof input, file);
    fclose(file);
    return LLVMFuzzerTestOneInput(input, size);
}
#endif
