#include "triage/parts.h"

#include "base/file.h"
#include "base/map.h"
#include "inputs/findings.h"
#include "ledger/used.h"

#include <fnmatch.h>
#include <inttypes.h>

char *parts_path(const char *folder, uint64_t shard, uint64_t count)
{
    AUTO_FREE char *name = xformat("shard-%" PRIu64 "-of-%" PRIu64 ".db", shard, count);
    return path_join(folder, name);
}

static struct error *set_state(struct store *store, uint64_t shard, uint64_t count,
                               bool is_finished)
{
    AUTO_JSON json_t *state = json_pack("{sI sI sb}", "number", (json_int_t)shard, "count",
                                        (json_int_t)count, "finished", is_finished);
    TRY(store_set(store, "shard", state));
    return store_commit(store);
}

struct error *parts_open(const char *folder, uint64_t shard, uint64_t count, struct store **ret)
{
    AUTO_FREE char *path = parts_path(folder, shard, count),
                   *marker = path_join(folder, PARTS_MARKER);
    TRY(folder_create(folder));
    TRY(folder_create(marker));
    TRY(store_open(path, STORE_CREATE, ret));
    return set_state(*ret, shard, count, false);
}

struct error *parts_finish(struct store *store, uint64_t shard, uint64_t count)
{
    return set_state(store, shard, count, true);
}

static struct error *read_state(const char *path, json_int_t *number, json_int_t *count)
{
    AUTO(store_close) struct store *store = NULL;
    AUTO_JSON json_t *state = NULL;
    int is_finished = 0;
    TRY(store_open(path, STORE_READ, &store));
    TRY(store_get(store, "shard", &state));
    if (json_unpack(state, "{sI sI sb}", "number", number, "count", count, "finished",
                    &is_finished))
        return error_create("%s is no shard's file; 'igor triage --shard I/N' makes them", path);
    if (!is_finished)
        return error_create("%s is unfinished; run --shard %lld/%lld again, which resumes it", path,
                            *number, *count);
    return NULL;
}

bool parts_is_finished(const char *path)
{
    json_int_t number, count;
    struct error *error = read_state(path, &number, &count);
    error_destroy(error);
    return !error;
}

static struct error *add_operand(const char *operand, strings_t *ret)
{
    if (!folder_exists(operand)) {
        vec_push(ret, xstrdup(operand));
        return NULL;
    }
    AUTO(strings_free) strings_t names = {0};
    size_t before = ret->count;
    TRY(folder_list(operand, &names));
    vec_each (name, &names)
        if (!fnmatch("shard-*-of-*.db", *name, 0))
            vec_push(ret, path_join(operand, *name));
    return ret->count > before
               ? NULL
               : error_create(
                     "%s holds no shard-I-of-N.db; 'igor triage --shard I/N -o DIR' makes them",
                     operand);
}

struct error *parts_find(char *const *operands, size_t count, strings_t *ret)
{
    for (size_t i = 0; i < count; i++)
        TRY(add_operand(operands[i], ret));
    AUTO(map_free) struct map present = {0};
    json_int_t total = 0;
    vec_each (path, ret) {
        json_int_t number = 0, of = 0;
        TRY(read_state(*path, &number, &of));
        if (total && of != total)
            return error_create(
                "%s is one of %lld shards, but others are of %lld; name the parts of one triage",
                *path, of, total);
        total = of;
        map_add(&present, number);
    }
    for (json_int_t number = 1; number <= total; number++)
        if (!map_find(&present, number))
            return error_create("shard %lld/%lld is missing; run it, or name its file too", number,
                                total);
    return NULL;
}

/* Adds the members of one of the part's settings to the store's. */
static struct error *merge_setting(struct store *store, struct store *part, const char *name)
{
    AUTO_JSON json_t *ours = NULL;
    AUTO_JSON json_t *theirs = NULL;
    TRY(store_get(store, name, &ours));
    TRY(store_get(part, name, &theirs));
    if (!theirs)
        return NULL;
    json_object_update(theirs, ours);
    return store_set(store, name, theirs);
}

struct error *parts_import(struct store *store, const strings_t *parts)
{
    vec_each (path, parts) {
        AUTO(store_close) struct store *part = NULL;
        TRY(error_wrap(store_import(store, *path), "cannot take in %s", *path));
        TRY(store_open(*path, STORE_READ, &part));
        TRY(merge_setting(store, part, "libraries"));
        TRY(merge_setting(store, part, USED_SETTING));
        TRY(merge_setting(store, part, "side_findings"));
    }
    return store_commit(store);
}
