#include "base/map.h"

#include "base/memory.h"

static uint32_t *find_slot(const struct map *map, uint64_t key)
{
    size_t mask = map->slot_count - 1;
    size_t at = ((key ^ key >> 29) * 0x9e3779b97f4a7c15U) >> 32 & mask;
    while (map->slots[at] && map->entries[map->slots[at] - 1].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void grow(struct map *map)
{
    map->slot_count = MAX(map->slot_count * 2, 16);
    map->entries = xrealloc(map->entries, map->slot_count / 2, sizeof *map->entries);
    free(map->slots);
    map->slots = xcalloc(map->slot_count, sizeof *map->slots);
    for (size_t i = 0; i < map->count; i++)
        *find_slot(map, map->entries[i].key) = i + 1;
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    uint32_t slot = map->count ? *find_slot(map, key) : 0;
    return slot ? &map->entries[slot - 1].value : NULL;
}

size_t map_number(struct map *map, uint64_t key)
{
    if (map->count * 2 >= map->slot_count)
        grow(map);
    uint32_t *slot = find_slot(map, key);
    if (!*slot) {
        map->entries[map->count++] = (struct map_entry){key, 0};
        *slot = map->count;
    }
    return *slot - 1;
}

uint64_t *map_at(struct map *map, uint64_t key)
{
    size_t index = map_number(map, key);
    return &map->entries[index].value;
}

uint64_t map_get(const struct map *map, uint64_t key)
{
    const uint64_t *value = map_find(map, key);
    return value ? *value : 0;
}

bool map_add(struct map *map, uint64_t key)
{
    size_t before = map->count;
    return map_number(map, key) == before;
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->slots);
    *map = (struct map){0};
}
