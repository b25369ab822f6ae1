/* The setting holds listings under names that start with their build. There are several of one
 * build after a merge. */
#include "ledger/used.h"

#include "base/file.h"
#include "base/hash.h"
#include "target/identity.h"
#include "target/used_files.h"

#include <inttypes.h>

static bool is_of(const char *name, const struct target *target)
{
    return strtoull(name, NULL, 16) == target->identity;
}

static struct error *load(struct store *store, json_t **ret)
{
    TRY(store_get(store, USED_SETTING, ret));
    *ret = *ret ?: json_object();
    return NULL;
}

/* Drops the listings of these builds, or if not `own`, of all others. */
static void drop(json_t *listings, const u64s_t *builds, bool own)
{
    const char *name;
    void *next;
    json_t *listing;
    json_object_foreach_safe(listings, next, name, listing)
    {
        if (set_contains(builds, strtoull(name, NULL, 16)) == own)
            json_object_del(listings, name);
    }
}

struct error *used_adopt(struct store *store, struct target *target, bool *holds)
{
    AUTO_JSON json_t *listings = NULL;
    TRY(load(store, &listings));
    size_t count = 0, same = 0;
    const char *name;
    json_t *listing;
    json_object_foreach (listings, name, listing)
        if (is_of(name, target)) {
            count++;
            same += target_adopt_used_files(target, json_string_value(listing) ?: "");
        }
    *holds = count && same == count;
    return *holds ? NULL : store_forget_build(store, target->identity);
}

struct error *used_save(struct store *store, struct target *target, uint64_t *saved)
{
    TRY(target_check_unchanged(target));
    AUTO_FREE char *listing = target_used_files(target);
    uint64_t hash = hash_text(target->identity, listing);
    if (hash == *saved)
        return NULL;
    *saved = hash;
    AUTO_JSON json_t *listings = NULL;
    AUTO_FREE char *name = xformat("%016" PRIx64 "/%016" PRIx64, target->identity, hash);
    TRY(load(store, &listings));
    drop(listings, &(u64s_t){&target->identity, 1}, true);
    json_object_set_new(listings, name, json_string(listing));
    return store_set(store, USED_SETTING, listings);
}

struct error *used_forget_others(struct store *store, const build_list_t *all_workers)
{
    AUTO_JSON json_t *listings = NULL;
    AUTO_VEC u64s_t builds = {0};
    vec_each (workers, all_workers)
        vec_push(&builds, (*workers)->target->identity);
    set_normalize(&builds);
    TRY(load(store, &listings));
    drop(listings, &builds, false);
    TRY(store_forget(store, &builds));
    return store_set(store, USED_SETTING, listings);
}

struct error *used_find_missing(struct store *store, struct target *target, const char *words,
                                char **ret)
{
    AUTO_JSON json_t *listings = NULL;
    AUTO(strings_free) strings_t missing = {0};
    TRY(load(store, &listings));
    used_files_list_missing(target->used_files, &missing);
    *ret = NULL;
    vec_each (path, &missing) {
        bool matters = strlen(path_name(*path)) > 2 && strstr(words, path_name(*path));
        const char *name;
        json_t *listing;
        json_object_foreach (listings, name, listing)
            matters |= used_files_was_found(json_string_value(listing) ?: "", *path);
        if (matters && !*ret)
            *ret = xstrdup(*path);
    }
    return NULL;
}
