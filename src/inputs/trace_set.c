/* Each worker reads with block numbers of its own, so workers share nothing. Afterwards blocks are
 * numbered by the rank of their address, which depends on neither workers nor file names. */
#include "inputs/trace_set.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/pool.h"
#include "graph/kernel.h"
#include "inputs/trace_file.h"

#include <sys/stat.h>

static struct error *collect(const char *path, bool named_by_user, struct map *entered,
                             strings_t *ret)
{
    struct stat status;
    if (stat(path, &status))
        return error_os("cannot read %s", path);
    if (!S_ISDIR(status.st_mode)) {
        /* A pipe that the user names has a writer; one that lies in a folder would block. */
        if (S_ISREG(status.st_mode) || named_by_user)
            vec_push(ret, xstrdup(path));
        return NULL;
    }
    if (!map_add(entered, hash_number(status.st_dev, status.st_ino)))
        return NULL;
    AUTO(strings_free) strings_t names = {0};
    TRY(folder_list(path, &names));
    vec_each (name, &names) {
        AUTO_FREE char *child = path_join(path, *name);
        TRY(collect(child, false, entered, ret));
    }
    return NULL;
}

struct error *trace_set_find(struct trace_set *set, char *const *roots, size_t root_count)
{
    AUTO(map_free) struct map entered = {0};
    AUTO(strings_free) strings_t found = {0};
    for (size_t i = 0; i < root_count; i++)
        TRY(collect(roots[i], true, &entered, &found));
    vec_sort(&found, compare_strings);
    vec_each (path, &found)
        if (!set->paths.count || strcmp(*vec_last(&set->paths), *path) != 0)
            vec_push(&set->paths, TAKE(*path));
    return NULL;
}

struct worker {
    struct trace_reader reader;
    u32s_t numbers; /* for each of the reader's blocks, its number in the set */
};

struct loading {
    struct trace_set *set;
    struct worker *workers;
    unsigned worker_count;
    unsigned *read_by; /* the worker of each file */
};

static void loading_free(struct loading *loading)
{
    for (unsigned i = 0; i < loading->worker_count; i++) {
        trace_reader_free(&loading->workers[i].reader);
        vec_free(&loading->workers[i].numbers);
    }
    free(loading->workers);
    free(loading->read_by);
}

static struct error *read_file(void *context, size_t index, unsigned worker)
{
    const struct loading *loading = context;
    struct trace_set *set = loading->set;
    const char *path = set->paths.items[index];
    AUTO_FCLOSE FILE *in = fopen(path, "re");
    if (!in)
        return error_os("cannot read %s", path);
    loading->read_by[index] = worker;
    return trace_file_parse(&loading->workers[worker].reader, in, path, &set->graphs[index],
                            &set->last_addresses[index]);
}

static void rank_addresses(struct worker *workers, unsigned count)
{
    AUTO_VEC u64s_t addresses = {0};
    for (struct worker *worker = workers; worker < workers + count; worker++)
        map_each (entry, &worker->reader.numbers)
            vec_push(&addresses, entry->key);
    set_normalize(&addresses);
    for (struct worker *worker = workers; worker < workers + count; worker++) {
        vec_push(&worker->numbers, GRAPH_START);
        map_each (entry, &worker->reader.numbers)
            vec_push(&worker->numbers, vec_count_at_most(&addresses, entry->key));
    }
}

static struct error *finish_graph(void *context, size_t index, unsigned worker)
{
    const struct loading *loading = context;
    const uint32_t *numbers = loading->workers[loading->read_by[index]].numbers.items;
    graph_t *graph = &loading->set->graphs[index];
    vec_each (edge, graph)
        edge->key = edge_key(numbers[edge_from(edge)], numbers[edge_to(edge)]);
    vec_sort(graph, compare_u64);
    kernel_features(graph, &loading->set->features[index]);
    return NULL;
}

struct error *trace_set_load(struct trace_set *set, unsigned workers)
{
    size_t count = set->paths.count;
    set->graphs = xcalloc(count, sizeof *set->graphs);
    set->features = xcalloc(count, sizeof *set->features);
    set->last_addresses = xcalloc(count, sizeof *set->last_addresses);
    AUTO(loading_free) struct loading loading = {.set = set, .worker_count = workers};
    loading.workers = xcalloc(workers, sizeof *loading.workers);
    loading.read_by = xcalloc(count, sizeof *loading.read_by);
    TRY(pool_run(NULL, workers, count, read_file, &loading));
    rank_addresses(loading.workers, workers);
    return pool_run(NULL, workers, count, finish_graph, &loading);
}

void trace_set_free(struct trace_set *set)
{
    for (size_t i = 0; set->graphs && i < set->paths.count; i++) {
        vec_free(&set->graphs[i]);
        vec_free(&set->features[i]);
    }
    free(set->graphs);
    free(set->features);
    free(set->last_addresses);
    strings_free(&set->paths);
    *set = (struct trace_set){0};
}
