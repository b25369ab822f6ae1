#include "binary/choice.h"

#include "arch/x86_64/code.h"

enum { LARGE_CODE = 4 << 20, INT3 = 0xcc };

bool choice_is_needed(const ranges_t *own)
{
    uint64_t size = 0;
    vec_each (function, own)
        size += function->end - function->start;
    return size > LARGE_CODE;
}

void choice_list_traps(const struct image *image, const ranges_t *own, const u64s_t *chosen,
                       traps_t *ret)
{
    ret->count = 0;
    vec_each (function, own) {
        uint64_t start = code_body(image, *function).start;
        const uint8_t *first = image_bytes(image, start, 1);
        if (first && *first != INT3 && !set_contains(chosen, function->start))
            vec_push(ret, {start, *first});
    }
}

void choice_add(const struct image *image, const ranges_t *own, const u64s_t *addresses,
                u64s_t *chosen)
{
    AUTO_VEC u64s_t pending = {0};
    AUTO(map_free) struct map added = {0};
    vec_assign(&pending, addresses->items, addresses->count);
    while (pending.count) {
        const struct range *function = ranges_find(own, pending.items[--pending.count]);
        if (function && !set_contains(chosen, function->start) && map_add(&added, function->start))
            code_list_parts(image, own, *function, &pending);
    }
    map_each (entry, &added)
        vec_push(chosen, entry->key);
    set_normalize(chosen);
}

void choice_list_functions(const ranges_t *own, const u64s_t *chosen, ranges_t *ret)
{
    ret->count = 0;
    vec_each (function, own)
        if (set_contains(chosen, function->start))
            vec_append(ret, function, 1);
}
