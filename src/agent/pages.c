#include "agent/resident.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum {
    MAX_SAVED = AGENT_RESIDENT_MEMORY / AGENT_PAGE / 4,
    MAX_PAGES = 2 * MAX_SAVED,
    BATCH = 512,
    SCAN_BATCH = 64,
    FREE_IDLE_PAGES = 128, /* in a run */
    SWEEP_IDLE_PAGES = 1 << 15,
};

/* Linux 6.7 has this, and the headers may not. */
struct scan {
    uint64_t size, flags, start, end, walk_end, found, room, max_pages;
    uint64_t inverted, all_of, any_of, returned;
};
#define SCAN_PAGEMAP _IOWR('f', 16, struct scan)
enum { SCAN_FILE = 1 << 2, SCAN_PRESENT = 1 << 3, SCAN_SWAPPED = 1 << 4, SCAN_ZERO = 1 << 5 };
enum { ENTRY_EXCLUSIVE = 56, ENTRY_SWAPPED = 62 };

typedef uint64_t chunk __attribute__((vector_size(16), may_alias));

struct page {
    uint64_t address;
    uint32_t content; /* an index in `contents`, whose first is zeros */
    bool is_hot, was_written;
};

static struct {
    chunk contents[MAX_SAVED][AGENT_PAGE / sizeof(chunk)];
    uint32_t content_count, count, fresh_count;
    uint64_t idle; /* compared in vain since the last sweep */
    struct page pages[MAX_PAGES], fresh[MAX_PAGES];
} * state;

void pages_prepare(void)
{
    state = resident_allocate(sizeof *state);
    state->content_count = 1;
    long fd = OWN(open, "/proc/self/pagemap", O_RDONLY);
    if (OWN(dup2, fd, PAGEMAP_FD) < 0)
        resident_give_up();
    OWN(close, fd);
}

void pages_find(struct span span, void (*visit)(struct span))
{
    struct {
        struct span span;
        uint64_t categories;
    } found[SCAN_BATCH];
    struct scan scan = {sizeof scan,
                        .end = span.end,
                        .found = (uint64_t)found,
                        .room = SCAN_BATCH,
                        .inverted = SCAN_FILE | SCAN_ZERO,
                        .all_of = SCAN_FILE | SCAN_ZERO,
                        .any_of = SCAN_PRESENT | SCAN_SWAPPED};
    for (scan.start = span.start; scan.start < span.end;) {
        long count = OWN(ioctl, PAGEMAP_FD, SCAN_PAGEMAP, &scan);
        if (count < 0)
            resident_give_up();
        for (long i = 0; i < count; i++)
            visit(found[i].span);
        scan.start = count < SCAN_BATCH ? span.end : found[count - 1].span.end;
    }
}

/* The first page at or after the address, or the end. */
static struct page *page_from(uint64_t address)
{
    size_t low = 0, high = state->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (state->pages[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return &state->pages[low];
}

static void add(struct page page)
{
    if (state->count + state->fresh_count == MAX_PAGES)
        resident_give_up();
    state->fresh[state->fresh_count++] = page;
}

static uint32_t keep_content(uint64_t address)
{
    if (state->content_count == MAX_SAVED)
        resident_give_up();
    copy_bytes(state->contents[state->content_count], (void *)address, AGENT_PAGE);
    return state->content_count++;
}

void pages_save(struct span span)
{
    for (uint64_t address = span.start; address < span.end; address += AGENT_PAGE)
        add((struct page){address, keep_content(address)});
}

/* Dropping the process's own copy of a file's page brings back the file's. */
static void add_written(uint64_t address, bool is_anonymous)
{
    if (!is_anonymous && OWN(madvise, address, AGENT_PAGE, MADV_DONTNEED))
        resident_give_up();
    add((struct page){address, is_anonymous ? 0 : keep_content(address), true, true});
}

/* A saved page is shared with the fork server until it is written. */
static void learn_saved(struct page *pages, size_t count)
{
    uint64_t entries[BATCH];
    long size = (long)(count * sizeof *entries);
    if (OWN(pread64, PAGEMAP_FD, entries, size, pages->address / AGENT_PAGE * sizeof *entries) !=
        size)
        resident_give_up();
    for (size_t i = 0; i < count; i++)
        pages[i].is_hot |= (entries[i] >> ENTRY_EXCLUSIVE | entries[i] >> ENTRY_SWAPPED) & 1;
}

long pages_learn(struct span span, bool is_anonymous)
{
    struct page *page = page_from(span.start), *end = page_from(span.end);
    long added = 0;
    for (uint64_t address = span.start; address < span.end;) {
        size_t count = 0;
        bool are_hot = true;
        for (; page + count < end && page[count].address == address && count < BATCH; count++) {
            are_hot &= page[count].is_hot;
            address += AGENT_PAGE;
        }
        if (!are_hot)
            learn_saved(page, count);
        page += count;
        if (!count) {
            add_written(address, is_anonymous);
            address += AGENT_PAGE;
            added++;
        }
    }
    return added;
}

void pages_commit(void)
{
    size_t old = state->count, fresh = state->fresh_count;
    state->count += fresh;
    state->fresh_count = 0;
    for (size_t to = state->count; fresh;) {
        bool takes_old = old && state->pages[old - 1].address > state->fresh[fresh - 1].address;
        state->pages[--to] = takes_old ? state->pages[--old] : state->fresh[--fresh];
    }
}

void pages_make_hot(struct span span)
{
    for (struct page *page = page_from(span.start), *end = page_from(span.end); page < end; page++)
        page->is_hot = true;
}

/* Writes only what differs, which is little, and tells whether anything did. */
static bool put_back(chunk *to, const chunk *from)
{
    enum { STRIDE = 16 };
    bool differed = false;
    for (const chunk *end = from + AGENT_PAGE / sizeof *from; from < end;
         from += STRIDE, to += STRIDE) {
        chunk difference = {0};
#pragma GCC unroll 16
        for (int i = 0; i < STRIDE; i++)
            difference |= to[i] ^ from[i];
        if (!(difference[0] | difference[1]))
            continue;
#pragma GCC unroll 16
        for (int i = 0; i < STRIDE; i++)
            to[i] = from[i];
        differed = true;
    }
    return differed;
}

void pages_clear(struct span span)
{
    for (uint64_t address = span.start; address < span.end; address += AGENT_PAGE)
        put_back((chunk *)address, state->contents[0]);
}

void pages_restore(struct span span)
{
    for (struct page *page = page_from(span.start), *end = page_from(span.end); page < end;
         page++) {
        if (!page->is_hot)
            continue;
        bool differed = put_back((chunk *)page->address, state->contents[page->content]);
        page->was_written |= differed;
        state->idle += !differed && !page->content;
    }
}

static void drop(struct span span)
{
    if (span.end && OWN(madvise, span.start, span.end - span.start, MADV_DONTNEED))
        resident_give_up();
}

void pages_sweep(void)
{
    state->idle -= state->idle < FREE_IDLE_PAGES ? state->idle : FREE_IDLE_PAGES;
    if (state->idle < SWEEP_IDLE_PAGES)
        return;
    struct span unused = {0};
    size_t kept = 0;
    for (struct page *page = state->pages; page < state->pages + state->count; page++) {
        if (page->content || page->was_written) {
            page->was_written = false;
            state->pages[kept++] = *page;
            continue;
        }
        if (page->address != unused.end) {
            drop(unused);
            unused.start = page->address;
        }
        unused.end = page->address + AGENT_PAGE;
    }
    drop(unused);
    state->count = kept;
    state->idle = 0;
}
