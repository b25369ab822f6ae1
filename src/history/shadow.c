#include "history/shadow.h"

/* 128 MiB of ids, for 32 MiB that were written piece by piece. */
enum { MAX_MIXED_PAGES = 8192, MAX_PAGES = 1 << 20, MAX_RANGE = 32 << 20 };

static void make_uniform(struct shadow *shadow, struct shadow_page *page, uint32_t id)
{
    if (page->ids) {
        vec_push(&shadow->spare, TAKE(page->ids));
        shadow->mixed_count--;
    }
    page->uniform = id;
}

void shadow_clear(struct shadow *shadow)
{
    vec_each (page, &shadow->pages)
        make_uniform(shadow, page, 0);
    shadow->pages.count = 0;
    map_free(&shadow->indexes);
    memset(shadow->recent, 0, sizeof shadow->recent);
}

void shadow_free(struct shadow *shadow)
{
    shadow_clear(shadow);
    vec_each (ids, &shadow->spare)
        free(*ids);
    vec_free(&shadow->spare);
    vec_free(&shadow->pages);
}

bool shadow_is_full(const struct shadow *shadow)
{
    return shadow->mixed_count > MAX_MIXED_PAGES || shadow->pages.count > MAX_PAGES;
}

static struct shadow_page *page_at(struct shadow *shadow, uint64_t address)
{
    uint64_t number = address / SHADOW_PAGE;
    uint32_t *recent = &shadow->recent[(number ^ number >> 8 ^ number >> 20) % SHADOW_RECENT];
    if (*recent && shadow->pages.items[*recent - 1].number == number)
        return &shadow->pages.items[*recent - 1];
    uint64_t *index = map_at(&shadow->indexes, number);
    if (!*index) {
        vec_push(&shadow->pages, {number});
        *index = shadow->pages.count;
    }
    *recent = *index;
    return &shadow->pages.items[*index - 1];
}

uint32_t shadow_get(struct shadow *shadow, uint64_t address)
{
    const struct shadow_page *page = page_at(shadow, address);
    return page->ids ? page->ids[address % SHADOW_PAGE] : page->uniform;
}

uint32_t shadow_peek(const struct shadow *shadow, uint64_t address)
{
    uint64_t index = map_get(&shadow->indexes, address / SHADOW_PAGE);
    const struct shadow_page *page = index ? &shadow->pages.items[index - 1] : NULL;
    return !page ? 0 : page->ids ? page->ids[address % SHADOW_PAGE] : page->uniform;
}

uint64_t shadow_span(struct shadow *shadow, uint64_t address, uint64_t size)
{
    const struct shadow_page *page = page_at(shadow, address);
    uint64_t start = address % SHADOW_PAGE, most = MIN(size, SHADOW_PAGE - start), span = 1;
    while (page->ids && span < most && page->ids[start + span] == page->ids[start])
        span++;
    return page->ids ? span : most;
}

static void make_mixed(struct shadow *shadow, struct shadow_page *page)
{
    page->ids = shadow->spare.count ? shadow->spare.items[--shadow->spare.count]
                                    : xrealloc(NULL, SHADOW_PAGE, sizeof *page->ids);
    shadow->mixed_count++;
    for (size_t i = 0; i < SHADOW_PAGE; i++)
        page->ids[i] = page->uniform;
}

void shadow_set(struct shadow *shadow, uint64_t address, uint64_t size, uint32_t id)
{
    for (uint64_t left = MIN(size, MAX_RANGE), part; left; left -= part, address += part) {
        struct shadow_page *page = page_at(shadow, address);
        uint64_t start = address % SHADOW_PAGE;
        part = MIN(left, SHADOW_PAGE - start);
        if (part == SHADOW_PAGE || (!page->ids && page->uniform == id)) {
            make_uniform(shadow, page, id);
            continue;
        }
        if (!page->ids)
            make_mixed(shadow, page);
        for (uint32_t *at = page->ids + start, *end = at + part; at < end; at++)
            *at = id;
    }
}

void shadow_visit(struct shadow *shadow, void (*visit)(void *context, uint32_t *ids, size_t count),
                  void *context)
{
    vec_each (page, &shadow->pages)
        visit(context, page->ids ?: &page->uniform, page->ids ? SHADOW_PAGE : 1);
}
