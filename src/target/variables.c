#include "target/variables.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK = 1 << 20,
    MAX_SCANNED = 1 << 28,
    MAX_NAME = 128,
    SHORTEST_FAMILY = 4, /* "APP_" stands for every name that starts with it */
};

void variables_init(struct variables *variables, strings_t entries)
{
    vec_sort(&entries, compare_strings);
    *variables = (struct variables){entries};
}

void variables_deinit(struct variables *variables)
{
    map_each (entry, &variables->mentions) {
        vec_free((u32s_t *)entry->value);
        free((void *)entry->value);
    }
    map_free(&variables->mentions);
    strings_free(&variables->entries);
}

static bool names(const char *word, size_t length, const char *entry)
{
    return !strncmp(entry, word, length) &&
           (entry[length] == '=' || (length >= SHORTEST_FAMILY && word[length - 1] == '_'));
}

void variables_count_name(const struct variables *variables, const char *name, struct map *counted)
{
    for (size_t i = 0; i < variables->entries.count; i++)
        if (names(name, strlen(name), variables->entries.items[i]))
            map_add(counted, i);
}

struct scan {
    const strings_t *entries;
    bool is_in_name[UINT8_MAX + 1];
    bool is_start[UINT16_MAX + 1]; /* by a word's first two bytes: most are ruled out at once */
    char word[MAX_NAME];
    size_t length;
    struct map found;
};

static uint16_t start_of(const char *word)
{
    return (uint8_t)word[0] << 8 | (uint8_t)word[1];
}

/* A single letter, such as the shell's "_", is in every file. */
static void end_word(struct scan *scan)
{
    if (scan->length > 1 && scan->length <= MAX_NAME && scan->is_start[start_of(scan->word)])
        for (size_t i = 0; i < scan->entries->count; i++)
            if (names(scan->word, scan->length, scan->entries->items[i]))
                map_add(&scan->found, i);
    scan->length = 0;
}

static void scan_bytes(struct scan *scan, const uint8_t *bytes, size_t size)
{
    for (const uint8_t *end = bytes + size; bytes < end; bytes++)
        if (scan->is_in_name[*bytes])
            scan->word[scan->length++ % MAX_NAME] = (char)*bytes;
        else if (scan->length)
            end_word(scan);
}

static void scan_file(const strings_t *entries, const char *path, u32s_t *ret)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return;
    AUTO_FREE struct scan *scan = xcalloc(1, sizeof *scan);
    scan->entries = entries;
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        scan->is_in_name[byte] = isalnum(byte) || byte == '_';
    vec_each (entry, entries)
        scan->is_start[start_of(*entry)] = true;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    AUTO_FREE uint8_t *chunk = xrealloc(NULL, CHUNK, 1);
    for (ssize_t size, left = MAX_SCANNED; left > 0 && (size = read(fd, chunk, CHUNK)) > 0;
         left -= size)
        scan_bytes(scan, chunk, size);
    end_word(scan);
    map_each (entry, &scan->found)
        vec_push(ret, entry->key);
    map_free(&scan->found);
}

void variables_count_file(struct variables *variables, const char *path, struct map *counted)
{
    uint64_t *slot = map_at(&variables->mentions, hash_text(0, path));
    if (!*slot) {
        *slot = (uintptr_t)xcalloc(1, sizeof(u32s_t));
        scan_file(&variables->entries, path, (u32s_t *)*slot);
    }
    vec_each (index, (u32s_t *)*slot)
        map_add(counted, *index);
}

uint64_t variables_hash(const struct variables *variables, const struct map *counted)
{
    uint64_t hash = 0;
    /* The loader takes the "LD_" off before it compares names. */
    for (size_t i = 0; i < variables->entries.count; i++)
        if (map_find(counted, i) || text_starts(variables->entries.items[i], "LD_"))
            hash = hash_text(hash, variables->entries.items[i]);
    return hash;
}
