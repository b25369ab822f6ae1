#include "base/file.h"
#include "base/hash.h"
#include "base/pool.h"
#include "base/text.h"
#include "store/files.h"
#include "triage/state.h"

/* Passing inputs are a contrast, for which a sample of small ones is enough. */
enum { MAX_PASSING = 256, MAX_PASSING_SIZE = 1 << 20 };

struct collection {
    struct triage *triage;
    const struct findings *findings;
};

/* By content, so that equal files meet in one shard wherever they lie. */
static bool is_in_shard(const struct triage_options *options, uint64_t hash)
{
    return !options->shard_count || hash % options->shard_count == options->shard - 1;
}

static struct error *collect_file(void *context, size_t index, unsigned worker)
{
    const struct collection *collection = context;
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
                               findings_time(finding->path)};
    struct error *error = is_in_shard(collection->triage->options, file.hash)
                              ? files_add(collection->triage->store, &file)
                              : NULL;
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
        struct error *unread =
            file_read(paths->items[i * paths->count / wanted], MAX_PASSING_SIZE, &bytes);
        if (!unread)
            TRY(files_add_passing(store, hash_bytes(0, bytes.items, bytes.count), &bytes));
        error_destroy(unread);
    }
    return NULL;
}

struct error *collect_inputs(struct triage *triage, const struct findings *findings)
{
    TRY(pool_run("read", triage->options->workers, findings->inputs.count, collect_file,
                 &(struct collection){triage, findings}));
    TRY(files_drop_moved(triage->store));
    AUTO_VEC contents_t contents = {0};
    TRY(files_list_contents(triage->store, &contents));
    /* All of them at once or none, so that an interrupted run does not change the choice. */
    TRY(store_hold(triage->store));
    TRY(collect_passing(triage->store, &findings->passing));
    vec_reserve(&triage->inputs, contents.count);
    vec_each (content, &contents)
        vec_push(&triage->inputs, {content->hash, content->size, {OUTCOME_ERROR}});
    if (findings->hang_count)
        triage_note(triage, "%zu file%s in hangs/ left out; name that folder to replay them too",
                    findings->hang_count, findings->hang_count == 1 ? " was" : "s were");
    return store_commit(triage->store);
}
