#include "triage/collect.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/pool.h"
#include "base/text.h"
#include "store/files.h"

/* Passing inputs are a contrast, for which a sample of small ones is enough. */
enum { MAX_PASSING = 256, MAX_PASSING_SIZE = 1 << 20 };

struct collection {
    struct store *store;
    const struct findings *findings;
    struct collect_options options;
    pthread_mutex_t lock;
};

/* By content, so that equal files meet in one shard wherever they lie. */
static bool is_in_shard(const struct collect_options *options, uint64_t hash)
{
    return !options->shard_count || hash % options->shard_count == options->shard - 1;
}

static struct error *collect_file(void *context, size_t index, unsigned worker)
{
    struct collection *collection = context;
    const struct finding *finding = &collection->findings->inputs.items[index];
    AUTO_VEC bytes_t bytes = {0};
    struct error *unread = finding->problem ? error_create("%s", finding->problem)
                                            : file_read(finding->path, MAX_INPUT_SIZE, &bytes);
    struct stored_file file = {finding->location,
                               finding->path,
                               unread ? NULL : &bytes,
                               unread ? hash_text(0, finding->location)
                                      : hash_bytes(0, bytes.items, bytes.count),
                               unread ? unread->message : NULL,
                               findings_time(finding->path),
                               findings_suffix(finding->path)};
    pthread_mutex_lock(&collection->lock);
    struct error *error =
        is_in_shard(&collection->options, file.hash) ? files_add(collection->store, &file) : NULL;
    pthread_mutex_unlock(&collection->lock);
    error_destroy(unread);
    return error;
}

static struct error *collect_passing(struct store *store, const strings_t *paths)
{
    AUTO_VEC contents_t stored = {0};
    AUTO_VEC bytes_t bytes = {0};
    TRY(files_list_passing(store, &stored));
    size_t wanted = MIN(paths->count, MAX_PASSING - MIN(stored.count, MAX_PASSING));
    for (size_t i = 0; i < wanted; i++) {
        const char *path = paths->items[i * paths->count / wanted];
        struct error *unread = file_read(path, MAX_PASSING_SIZE, &bytes);
        if (!unread)
            TRY(files_add_passing(store, hash_bytes(0, bytes.items, bytes.count), &bytes,
                                  findings_suffix(path)));
        error_destroy(unread);
    }
    return NULL;
}

struct error *collect_inputs(struct store *store, const struct findings *findings,
                             struct collect_options options, inputs_t *ret)
{
    TRY(pool_run("read", options.workers, findings->inputs.count, collect_file,
                 &(struct collection){store, findings, options, PTHREAD_MUTEX_INITIALIZER}));
    TRY(files_drop_moved(store));
    AUTO_VEC contents_t contents = {0};
    TRY(files_list_contents(store, &contents));
    /* All of them at once or none, so that an interrupted run does not change the choice. */
    TRY(store_hold(store));
    TRY(collect_passing(store, &findings->passing));
    vec_reserve(ret, contents.count);
    vec_each (content, &contents) {
        vec_push(ret, {content->hash, content->size, .replay = {OUTCOME_ERROR}});
        memcpy(vec_last(ret)->suffix, content->suffix, sizeof content->suffix);
    }
    return store_commit(store);
}
