/* A hash table from 64-bit keys to 64-bit values. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key, value;
};

struct map {
    struct map_entry *entries; /* in order of insertion */
    size_t count;
    uint32_t *slots; /* 1 + index into entries, or 0 */
    size_t slot_count;
};

#define map_each(entry, map) \
    for (struct map_entry * (entry) = (map)->entries; \
         (entry) && (entry) < (map)->entries + (map)->count; (entry)++)

/* The value under `key`, or NULL. The pointer lasts until the next insertion. */
uint64_t *map_find(const struct map *map, uint64_t key);
/* The value under `key`, inserted as 0 if it was absent. */
uint64_t *map_at(struct map *map, uint64_t key);
/* The value under `key`, or 0. */
uint64_t map_get(const struct map *map, uint64_t key);
/* Numbers distinct keys 0, 1, 2... in order of first appearance. */
size_t map_number(struct map *map, uint64_t key);
/* Inserts `key`, and tells whether it was absent. */
bool map_add(struct map *map, uint64_t key);
void map_free(struct map *map);
