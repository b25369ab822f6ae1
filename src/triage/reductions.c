#include "triage/reductions.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "explain/documents.h"

#include <inttypes.h>

static uint64_t side_key(const struct triage *triage, uint64_t site)
{
    return hash_text(hash_number(site, triage->crew.target->identity), "side");
}

/* Keeps the smallest for each site, so that the choice does not depend on who comes first. */
static struct error *keep_side_finding(void *context, const bytes_t *input,
                                       const struct crash *crash)
{
    struct triage *triage = context;
    uint64_t key = side_key(triage, crash_stack_hash(crash, triage_program(triage), 1));
    json_int_t rank =
        (json_int_t)(input->count << 32 | hash_bytes(0, input->items, input->count) >> 32);
    AUTO_FREE char *name = xformat("%016" PRIx64, key);
    struct error *error = NULL;
    pthread_mutex_lock(&triage->lock);
    const json_t *kept = json_object_get(triage->side_findings, name);
    if (!kept || rank < json_integer_value(json_object_get(kept, "rank"))) {
        json_object_set_new(triage->side_findings, name,
                            json_pack("{sI sI so so}", "rank", rank, "build",
                                      (json_int_t)triage->crew.target->identity, "kind",
                                      document_text(crash->kind), "frame",
                                      document_frame(triage_program(triage), crash->frames[0])));
        error = store_remember(triage->store, triage->crew.target->identity, key, input->items,
                               input->count)
                    ?: store_set(triage->store, "side_findings", triage->side_findings);
    }
    pthread_mutex_unlock(&triage->lock);
    return error;
}

struct reduce_options reductions_options(const struct job *job, uint64_t effort)
{
    struct triage *triage = job->triage;
    double now = clock_now(), share = MIN(1, (double)triage->crew.workers / (double)job->waiting);
    return (struct reduce_options){job->input->replay.outcome == OUTCOME_FLAKY ? 0 : effort,
                                   triage->options->seed,
                                   triage->deadline ? now + (triage->deadline - now) * share : 0,
                                   job->input->replay.mode,
                                   keep_side_finding,
                                   triage};
}

/* A result is the number of edges, the edges, and then the bytes. */
static struct error *compute_reduction(struct job *job)
{
    const struct reductions *reductions = job->context;
    struct reduce_options options = reductions_options(job, reductions->effort);
    AUTO(reduction_free) struct reduction reduction = {0};
    TRY(reduce_input(job->runner, job->bytes, &options, &reduction));
    const struct specimen *best = &reduction.best;
    vec_append(&job->result, &best->graph.count, sizeof best->graph.count);
    vec_append(&job->result, best->graph.items, best->graph.count * sizeof *best->graph.items);
    vec_append(&job->result, best->bytes.items, best->bytes.count);
    job->is_rushed = reduction.was_cut;
    return NULL;
}

static struct error *apply_reduction(struct job *job)
{
    const struct reductions *reductions = job->context;
    size_t edges = SIZE_MAX, size = job->result.count;
    if (size >= sizeof edges)
        memcpy(&edges, job->result.items, sizeof edges);
    if (edges > (size - sizeof edges) / sizeof(struct edge))
        return work_read_result(job, &edges, 0);
    size_t head = sizeof edges + edges * sizeof(struct edge);
    struct specimen specimen = {{job->result.items + head, size - head},
                                {(struct edge *)(job->result.items + sizeof edges), edges}};
    reductions->sink(reductions->context, job->input, &specimen);
    return NULL;
}

struct work reductions_work(const struct triage *triage, struct reductions *reductions)
{
    const struct triage_options *options = triage->options;
    return (struct work){"reduce",
                         hash_text(hash_number(options->seed, options->effort), "reduce"),
                         options->effort > 0,
                         compute_reduction,
                         apply_reduction,
                         reductions};
}

struct error *reductions_publish_side(struct triage *triage, json_t **ret)
{
    *ret = json_array();
    AUTO(map_free) struct map known = {0};
    vec_each (index, &triage->crashing)
        map_add(&known, side_key(triage, triage->inputs.items[*index].known->site));
    AUTO_VEC u64s_t keys = {0};
    const char *name;
    json_t *finding;
    json_object_foreach (triage->side_findings, name, finding)
        if ((uint64_t)json_integer_value(json_object_get(finding, "build")) ==
                triage->crew.target->identity &&
            !map_find(&known, strtoull(name, NULL, 16)))
            vec_push(&keys, strtoull(name, NULL, 16));
    set_normalize(&keys);
    AUTO_FREE char *folder = path_join(triage->options->folder, "side");
    AUTO_VEC bytes_t bytes = {0};
    vec_each (key, &keys) {
        AUTO_FREE char *full_name = xformat("%016" PRIx64, *key),
                       *path = xformat("%s/%.8s", folder, full_name);
        finding = json_object_get(triage->side_findings, full_name);
        TRY(store_recall(triage->store, *key, &bytes));
        TRY(folder_create(folder));
        TRY(file_write(path, bytes.items, bytes.count));
        json_array_append_new(*ret,
                              json_pack("{sO? sO? so}", "kind", json_object_get(finding, "kind"),
                                        "frame", json_object_get(finding, "frame"), "path",
                                        json_sprintf("side/%.8s", full_name)));
    }
    return NULL;
}
