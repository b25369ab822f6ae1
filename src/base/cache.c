/* An entry is a file that ends in a checksum, and is replaced whole by a rename. */
#include "base/cache.h"

#include "base/file.h"
#include "base/hash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* NULL for a user with no home. */
static char *find_folder(void)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    return cache && *cache == '/' ? path_join(cache, "igor")
           : home && *home == '/' ? path_join(home, ".cache/igor")
                                  : NULL;
}

static char *entry_path(const char *folder, uint64_t key)
{
    return xformat("%s/%016" PRIx64, folder, hash_text(key, IGOR_VERSION));
}

void cache_get(uint64_t key, bytes_t *ret)
{
    AUTO_FREE char *folder = find_folder(), *path = entry_path(folder ?: "", key);
    uint64_t sum = 0;
    ret->count = 0;
    struct error *error = folder ? file_read(path, CACHE_SIZE, ret) : NULL;
    if (!error && ret->count >= sizeof sum) {
        ret->count -= sizeof sum;
        memcpy(&sum, ret->items + ret->count, sizeof sum);
    }
    error_destroy(error);
    if (sum == hash_bytes(key, ret->items, ret->count))
        utimensat(AT_FDCWD, path, NULL, 0);
    else
        ret->count = 0;
}

struct entry {
    uint64_t age, size;
    const char *name;
};

static void trim(const char *folder)
{
    AUTO(strings_free) strings_t names = {0};
    AUTO_VEC VEC(struct entry) entries = {0};
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    error_destroy(folder_list(folder, &names));
    struct stat status;
    vec_each (name, &names)
        if (!fstatat(fd, *name, &status, AT_SYMLINK_NOFOLLOW))
            vec_push(&entries, {~(status.st_mtim.tv_sec * 1000000000UL + status.st_mtim.tv_nsec),
                                status.st_size, *name});
    vec_sort(&entries, compare_u64);
    uint64_t size = 0;
    vec_each (entry, &entries) {
        size += entry->size;
        if (size > CACHE_SIZE)
            unlinkat(fd, entry->name, 0);
    }
}

void cache_put(uint64_t key, const void *data, size_t size)
{
    AUTO_FREE char *folder = find_folder();
    if (!folder)
        return;
    AUTO_FREE char *path = entry_path(folder, key);
    AUTO_VEC bytes_t entry = {0};
    vec_append(&entry, data, size);
    vec_append(&entry, &(uint64_t){hash_bytes(key, data, size)}, sizeof(uint64_t));
    error_destroy(folder_create(folder) ?: file_write(path, entry.items, entry.count));
    trim(folder);
}
