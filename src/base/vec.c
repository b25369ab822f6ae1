#include "base/vec.h"

void strings_free(strings_t *strings)
{
    vec_each (text, strings)
        free(*text);
    vec_free(strings);
}

bool strings_contain(const strings_t *strings, const char *text)
{
    vec_each (item, strings)
        if (!strcmp(*item, text))
            return true;
    return false;
}

int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int compare_u64(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void set_normalize(u64s_t *set)
{
    vec_sort(set, compare_u64);
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++)
        if (!kept || set->items[kept - 1] != set->items[i])
            set->items[kept++] = set->items[i];
    set->count = kept;
}

bool set_contains(const u64s_t *set, uint64_t value)
{
    size_t position = vec_count_at_most(set, value);
    return position && set->items[position - 1] == value;
}

size_t set_count_common(const u64s_t *a, const u64s_t *b)
{
    size_t common = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        uint64_t x = a->items[i], y = b->items[j];
        common += x == y;
        i += x <= y;
        j += y <= x;
    }
    return common;
}

size_t count_at_most(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
