#include "triage/collect.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/pool.h"
#include "base/text.h"
#include "inputs/saved.h"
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
    const char *path = collection->findings->has_moved ? finding->location : finding->path;
    struct error *unread = finding->problem ? error_create("%s", finding->problem)
                                            : file_read(path, MAX_INPUT_SIZE, &bytes);
    struct stored_file file = {finding->location,
                               finding->path,
                               unread ? NULL : &bytes,
                               unread ? hash_text(0, finding->location)
                                      : hash_bytes(0, bytes.items, bytes.count),
                               unread ? unread->message : NULL,
                               findings_time(finding->path),
                               findings_suffix(finding->path),
                               finding->is_named || saved_as_finding(finding->path) ||
                                   saved_as_finding(finding->location)};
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
    TRY(files_list_candidates(store, &stored));
    size_t wanted = MIN(paths->count, MAX_PASSING - MIN(stored.count, MAX_PASSING));
    for (size_t i = 0; i < wanted; i++) {
        const char *path = paths->items[i * paths->count / wanted];
        struct error *unread = file_read(path, MAX_PASSING_SIZE, &bytes);
        AUTO_FREE char *location = findings_location(path);
        if (!unread)
            TRY(files_add_passing(store,
                                  &(struct stored_file){location, path, &bytes,
                                                        hash_bytes(0, bytes.items, bytes.count),
                                                        .suffix = findings_suffix(path)}));
        error_destroy(unread);
    }
    return NULL;
}

struct error *collect_files(struct store *store, const struct findings *findings,
                            struct collect_options options)
{
    TRY(pool_run("read", options.workers, findings->inputs.count, collect_file,
                 &(struct collection){store, findings, options, PTHREAD_MUTEX_INITIALIZER}));
    TRY(files_drop_moved(store));
    TRY(files_hold_again(store));
    /* All of them at once or none, so that an interrupted run does not change the choice. */
    TRY(store_hold(store));
    TRY(files_note_lost(store));
    TRY(collect_passing(store, &findings->passing));
    return store_commit(store);
}

struct error *collect_inputs(struct store *store, inputs_t *ret)
{
    AUTO_VEC contents_t contents = {0};
    TRY(files_list_contents(store, &contents));
    vec_reserve(ret, contents.count);
    vec_each (content, &contents) {
        vec_push(ret, {content->hash, content->size, .replay = {OUTCOME_ERROR}});
        memcpy(vec_last(ret)->suffix, content->suffix, sizeof content->suffix);
    }
    return NULL;
}

struct error *collect_keep_findings(struct store *store, const inputs_t *inputs)
{
    vec_each (input, inputs)
        if (outcome_is_finding(input->replay.outcome))
            TRY(files_keep(store, input->hash));
    return store_commit(store);
}

struct error *collect_dismiss_passed(struct store *store, const input_list_t *judged)
{
    vec_each (input, judged)
        if ((*input)->replay.outcome == OUTCOME_PASSED)
            TRY(files_dismiss(store, (*input)->hash));
    return store_commit(store);
}
