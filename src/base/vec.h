/* Growable arrays. A zeroed one is empty. Growth moves the items, so keep indexes, not pointers. */
#pragma once

#include "base/memory.h"

#include <string.h>

#define VEC(type) \
    struct { \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */ \
        size_t count, capacity; \
    }

typedef VEC(uint8_t) bytes_t;
typedef VEC(uint32_t) u32s_t;
typedef VEC(uint64_t) u64s_t;
typedef VEC(size_t) sizes_t;
typedef VEC(char *) strings_t;
typedef VEC(const char *) words_t; /* does not own them */ /* owns its strings */

/* Frees the array, but nothing that its items point to. */
#define AUTO_VEC AUTO_FREE
#define vec_free(vec) (free((vec)->items), (void)memset((vec), 0, sizeof *(vec)))

#define vec_reserve(vec, wanted) \
    ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))
#define vec_push(vec, ...) \
    do { \
        __typeof__(*(vec)->items) pushed = __VA_ARGS__; \
        vec_reserve(vec, (vec)->count + 1); \
        (vec)->items[(vec)->count++] = pushed; \
    } while (0)
#define vec_append(vec, source, number) \
    do { \
        size_t appended = (number); \
        vec_reserve(vec, (vec)->count + appended); \
        if (appended) \
            memcpy((vec)->items + (vec)->count, (source), appended * sizeof *(vec)->items); \
        (vec)->count += appended; \
    } while (0)
#define vec_assign(vec, source, number) \
    do { \
        (vec)->count = 0; \
        vec_append(vec, source, number); \
    } while (0)
#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define vec_sort(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)
/* Loops with `item` pointing to each item. */
#define vec_each(item, vec) \
    for (__typeof__ (&*(vec)->items)(item) = (vec)->items; \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

static inline void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = MAX(wanted, *capacity * 2 + 4);
    return xrealloc(items, *capacity, size);
}

void strings_free(strings_t *strings);
bool strings_contain(const strings_t *strings, const char *text);
int compare_strings(const void *a, const void *b);
int compare_u64(const void *a, const void *b);

/* Sets are sorted arrays without repeats. */
void set_normalize(u64s_t *set);
bool set_contains(const u64s_t *set, uint64_t value);
size_t set_count_common(const u64s_t *a, const u64s_t *b);

/* The number of leading items whose first member, a uint64_t in rising order, is at most `key`. */
size_t count_at_most(const void *items, size_t count, size_t size, uint64_t key);
#define vec_count_at_most(vec, key) \
    count_at_most((vec)->items, (vec)->count, sizeof *(vec)->items, key)
