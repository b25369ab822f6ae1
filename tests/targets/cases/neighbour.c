/* An index jumps over the red zone into the next block, whose three pointers fail elsewhere. */
#include "records.h"

#include <stdlib.h>

struct page {
    int *title, *body, *index;
};

static int word;
static long *volatile table;
static struct page *page;

APART static void set_cell(long slot, long number)
{
    table[slot] = number;
}

APART static void show(void)
{
    sink += *page->title;
    sink += *page->body;
    sink += *page->index;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    table = malloc(sizeof *page);
    page = malloc(sizeof *page);
    *page = (struct page){&word, &word, &word};
    /* An input cannot know the allocator's gap. */
    volatile long gap = 0;
    while ((uintptr_t)table + gap * sizeof *table != (uintptr_t)page)
        gap += (uintptr_t)table < (uintptr_t)page ? 1 : -1;
    set_cell(gap + data[0], data[1]);
    show();
}
