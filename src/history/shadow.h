/* For each byte of the target's memory, the id of the value last written there, or 0. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum { SHADOW_PAGE = 4096, SHADOW_RECENT = 256 };

struct shadow_page {
    uint64_t number;
    uint32_t *ids; /* NULL while all its bytes have the same */
    uint32_t uniform;
};

/* A zeroed one is empty. */
struct shadow {
    VEC(struct shadow_page) pages;
    struct map indexes;             /* a page's number to 1 + its index */
    uint32_t recent[SHADOW_RECENT]; /* a cache of that */
    VEC(uint32_t *) spare;
    size_t mixed_count;
};

void shadow_clear(struct shadow *shadow);
void shadow_free(struct shadow *shadow);
/* Whether it has reached its limit, and should be cleared. */
bool shadow_is_full(const struct shadow *shadow);

uint32_t shadow_get(struct shadow *shadow, uint64_t address);
/* The same for what may be no address at all: it adds no page. */
uint32_t shadow_peek(const struct shadow *shadow, uint64_t address);
/* How many bytes from `address`, up to `size`, have the same id as the first. */
uint64_t shadow_span(struct shadow *shadow, uint64_t address, uint64_t size);
/* Of a huge range, only the start is set. */
void shadow_set(struct shadow *shadow, uint64_t address, uint64_t size, uint32_t id);
/* Calls `visit` on the ids, which it may change. */
void shadow_visit(struct shadow *shadow, void (*visit)(void *context, uint32_t *ids, size_t count),
                  void *context);
