#include "triage/experiments.h"

#include "base/hash.h"
#include "run/bounded.h"
#include "triage/encodings.h"

struct prober {
    struct engine *engine;
    struct norms *norms;
    contents_t passing;
    _Atomic bool is_cut;
};

static struct error *probe_one(void *context, size_t index, struct runner *runner)
{
    struct prober *prober = context;
    AUTO_VEC bytes_t bytes = {0};
    AUTO_VEC observations_t observations = {0};
    if (work_is_late(prober->engine))
        return NULL;
    TRY(files_read_passing(prober->engine->store, prober->passing.items[index].hash, &bytes));
    runner_set_input(runner, &bytes, prober->passing.items[index].suffix);
    size_t cuts = bounded_cuts();
    TRY(norms_observe(prober->norms, runner, &bytes, &observations));
    if (bounded_cuts() > cuts)
        prober->is_cut = true;
    pthread_mutex_lock(&prober->engine->lock);
    norms_merge(prober->norms, &observations);
    pthread_mutex_unlock(&prober->engine->lock);
    return NULL;
}

static struct error *probe_all(struct prober *prober, const input_list_t *samples)
{
    struct engine *engine = prober->engine;
    struct norms *norms = prober->norms;
    TRY(files_list_passing(engine->store, &prober->passing));
    size_t count = MIN(prober->passing.count, engine->plan.probed);
    if (!count || !norms->norms.count)
        return NULL;
    uint64_t key = hash_text(0, "norms");
    for (size_t i = 0; i < count; i++)
        key = hash_number(key, prober->passing.items[i].hash);
    map_each (point, &norms->indexes)
        key = hash_number(key, point->key);
    void *value;
    TRY(work_recall(engine, key, &NORMS_ENCODING, &value));
    const struct norms *stored = value;
    bool is_known = stored && stored->norms.count == norms->norms.count;
    if (is_known) {
        vec_assign(&norms->norms, stored->norms.items, stored->norms.count);
        norms->runs = stored->runs;
    }
    codec_destroy(&NORMS_ENCODING, value);
    if (is_known)
        return NULL;
    TRY(work_prepare_steps(engine, samples));
    TRY(crew_run(&engine->crew, "probe", count, probe_one, prober));
    engine->lacks_probes = prober->is_cut || work_is_late(engine);
    return engine->lacks_probes ? NULL : work_remember(engine, key, &NORMS_ENCODING, norms);
}

struct error *experiments_probe(struct engine *engine, const input_list_t *samples,
                                struct norms *norms)
{
    struct prober prober = {engine, norms};
    struct error *error = probe_all(&prober, samples);
    vec_free(&prober.passing);
    return error;
}

struct repairer {
    struct engine *engine;
    const input_list_t *samples;
    VEC(struct attempt *) pending;
};

static uint64_t attempt_key(const struct input *input, const struct patch *repair)
{
    const struct point *point = &repair->point;
    const uint64_t fields[] = {input->hash,  point->place,    point->caller,  point->reg,
                               point->size,  point->is_after, repair->action, repair->low,
                               repair->high, repair->value};
    return hash_bytes(hash_text(0, "repair"), fields, sizeof fields);
}

static struct error *repair_one(void *context, size_t index, struct runner *runner)
{
    struct repairer *repairer = context;
    struct attempt *attempt = repairer->pending.items[index];
    const struct input *input = repairer->samples->items[attempt->sample];
    AUTO_VEC bytes_t bytes = {0};
    attempt->result = REPAIR_CUT;
    if (work_is_late(repairer->engine))
        return NULL;
    TRY(files_read(repairer->engine->store, input->hash, &bytes));
    runner_set_input(runner, &bytes, input->suffix);
    TRY(repair_try(runner, &bytes, &input->known->crash, input->cause, &attempt->fix.patch,
                   &attempt->result));
    if (attempt->result == REPAIR_CUT)
        return NULL;
    return work_remember(repairer->engine, attempt_key(input, &attempt->fix.patch),
                         &REPAIR_ENCODING, &attempt->result);
}

static struct error *repair_all(struct repairer *repairer, attempts_t *attempts)
{
    vec_each (attempt, attempts) {
        if (!attempt->is_wanted)
            continue;
        AUTO_FREE void *stored = NULL;
        TRY(work_recall(repairer->engine,
                        attempt_key(repairer->samples->items[attempt->sample], &attempt->fix.patch),
                        &REPAIR_ENCODING, &stored));
        if (stored)
            attempt->result = *(const enum repair_result *)stored;
        else
            vec_push(&repairer->pending, attempt);
    }
    if (!repairer->pending.count)
        return NULL;
    TRY(work_prepare_steps(repairer->engine, repairer->samples));
    return crew_run(&repairer->engine->crew, "repair", repairer->pending.count, repair_one,
                    repairer);
}

struct error *experiments_repair(struct engine *engine, const input_list_t *samples,
                                 attempts_t *attempts)
{
    struct repairer repairer = {engine, samples};
    struct error *error = repair_all(&repairer, attempts);
    vec_free(&repairer.pending);
    return error ?: store_commit(engine->store);
}
