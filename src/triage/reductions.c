#include "triage/reductions.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "explain/documents.h"
#include "reduce/crop.h"
#include "triage/encodings.h"

#include <inttypes.h>

static uint64_t side_key(const struct engine *engine, uint64_t site)
{
    return hash_text(hash_number(site, engine->workers.target->identity), "side");
}

/* Keeps the smallest for each site, so that the choice does not depend on who comes first. */
static struct error *keep_side_finding(void *context, const bytes_t *input,
                                       const struct crash *crash)
{
    struct engine *engine = context;
    uint64_t key = side_key(engine, crash_stack_hash(crash, engine_program(engine), 1));
    json_int_t rank =
        (json_int_t)(input->count << 32 | hash_bytes(0, input->items, input->count) >> 32);
    AUTO_FREE char *name = xformat("%016" PRIx64, key);
    AUTO_JSON json_t *findings = NULL;
    pthread_mutex_lock(&engine->lock);
    struct error *error = store_get(engine->store, "side_findings", &findings);
    findings = findings ?: json_object();
    const json_t *kept = json_object_get(findings, name);
    if (!error && (!kept || rank <= json_integer_value(json_object_get(kept, "rank")))) {
        json_object_set_new(findings, name,
                            json_pack("{sI sI so so}", "rank", rank, "build",
                                      (json_int_t)engine->workers.target->identity, "kind",
                                      document_text(crash->kind), "frame",
                                      document_frame(engine_program(engine), crash->frames[0])));
        AUTO_VEC bytes_t stored = {0};
        codec_encode(&BYTES_ENCODING, input, &stored);
        error = store_remember(engine->store, engine->workers.target->identity, key, stored.items,
                               stored.count)
                    ?: store_set(engine->store, "side_findings", findings);
    }
    pthread_mutex_unlock(&engine->lock);
    return error;
}

struct reduce_options reductions_options(const struct job *job, uint64_t effort)
{
    struct engine *engine = job->engine;
    double now = clock_now(), share = MIN(1, (double)engine->workers.count / (double)job->waiting);
    return (struct reduce_options){
        job->input->replay.outcome == OUTCOME_FLAKY ? 0 : effort,
        engine->seed,
        engine->deadline ? now + (engine->deadline - now) * share : 0,
        job->input->replay.mode,
        keep_side_finding,
        engine,
        job->input->replay.outcome == OUTCOME_TIMEOUT ? &job->input->known->crash : NULL};
}

static struct error *compute_reduction(struct job *job)
{
    const struct reductions *reductions = job->context;
    struct reduce_options options = reductions_options(job, reductions->effort);
    options.goal = reductions->goal;
    options.cause = input_cause(job->input)->is_cut ? NULL : job->input->cause;
    AUTO(reduction_free) struct reduction reduction = {0};
    AUTO_VEC bytes_t cropped = {0};
    bool crops = reductions->crops && crop_is_needed(job->bytes->count);
    if (crops && options.effort)
        TRY(crop_input(job->runner, job->bytes, &options, &cropped));
    if (crops)
        options.cause = NULL;
    if (!crops || cropped.count)
        TRY(reduce_input(job->runner, crops ? &cropped : job->bytes, &options, &reduction));
    job_set_result(job, &reduction.best);
    job->is_rushed = reduction.was_cut;
    return NULL;
}

static struct error *apply_reduction(struct job *job)
{
    const struct reductions *reductions = job->context;
    reductions->sink(reductions->context, job, job->value);
    return NULL;
}

struct work reductions_work(const struct engine *engine, struct reductions *reductions)
{
    uint64_t kind = hash_number(hash_number(engine->seed, reductions->effort), reductions->goal);
    return (struct work){"reduce",           hash_text(kind, "reduce"), engine->effort > 0,
                         compute_reduction,  apply_reduction,           reductions,
                         &REDUCTION_ENCODING};
}

struct error *reductions_publish_side(struct engine *engine, const inputs_t *inputs,
                                      const char *output, json_t **ret)
{
    *ret = json_array();
    AUTO_JSON json_t *findings = NULL;
    TRY(store_get(engine->store, "side_findings", &findings));
    AUTO(map_free) struct map known = {0};
    vec_each (input, inputs)
        if (input->known)
            map_add(&known, side_key(engine, input->known->site));
    AUTO_VEC u64s_t keys = {0};
    const char *name;
    json_t *finding;
    json_object_foreach (findings, name, finding)
        if ((uint64_t)json_integer_value(json_object_get(finding, "build")) ==
                engine->workers.target->identity &&
            !map_find(&known, strtoull(name, NULL, 16)))
            vec_push(&keys, strtoull(name, NULL, 16));
    set_normalize(&keys);
    AUTO_FREE char *folder = path_join(output, "side");
    AUTO_VEC bytes_t bytes = {0};
    vec_each (key, &keys) {
        AUTO_FREE char *full_name = xformat("%016" PRIx64, *key),
                       *path = xformat("%s/%.8s", folder, full_name);
        finding = json_object_get(findings, full_name);
        TRY(store_recall(engine->store, *key, &bytes));
        bytes_t *input = codec_decode(&BYTES_ENCODING, &bytes);
        if (!input) /* damaged, or dropped with the work that met it */
            continue;
        struct error *error = folder_create(folder) ?: file_write(path, input->items, input->count);
        codec_destroy(&BYTES_ENCODING, input);
        TRY(error);
        json_array_append_new(*ret,
                              json_pack("{sO? sO? so}", "kind", json_object_get(finding, "kind"),
                                        "frame", json_object_get(finding, "frame"), "path",
                                        json_sprintf("side/%.8s", full_name)));
    }
    return NULL;
}
