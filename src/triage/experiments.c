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
    norms_merge(prober->norms, &observations, index);
    pthread_mutex_unlock(&prober->engine->lock);
    return NULL;
}

static struct error *probe_all(struct prober *prober, const input_list_t *inputs)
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
    TRY(work_prepare_steps(engine, inputs));
    TRY(workers_run(&engine->workers, "probe", count, probe_one, prober));
    engine->lacks_probes = prober->is_cut || work_is_late(engine);
    return engine->lacks_probes ? NULL : work_remember(engine, key, &NORMS_ENCODING, norms);
}

struct error *experiments_probe(struct engine *engine, const input_list_t *inputs,
                                struct norms *norms)
{
    struct prober prober = {engine, norms};
    struct error *error = probe_all(&prober, inputs);
    vec_free(&prober.passing);
    return error;
}

static uint64_t patch_key(uint64_t input, const struct patch *patch)
{
    const struct point *point = &patch->point;
    const uint64_t fields[] = {point->place, point->caller,   point->reg,
                               point->size,  point->is_after, patch->action,
                               patch->low,   patch->high,     patch->value};
    return hash_bytes(input, fields, sizeof fields);
}

struct repairer {
    struct engine *engine;
    const input_list_t *inputs;
    const samples_t *samples;
    VEC(struct attempt *) pending;
};

static uint64_t repair_key(const struct repairer *repairer, const struct attempt *attempt)
{
    uint64_t input = hash_number(repairer->inputs->items[attempt->sample]->hash,
                                 repairer->samples->items[attempt->sample].cause->arrivals);
    return hash_text(patch_key(input, &attempt->candidate.patch), "repair");
}

static struct error *repair_one(void *context, size_t index, struct runner *runner)
{
    struct repairer *repairer = context;
    struct attempt *attempt = repairer->pending.items[index];
    const struct input *input = repairer->inputs->items[attempt->sample];
    const struct sample *sample = &repairer->samples->items[attempt->sample];
    AUTO_VEC bytes_t bytes = {0};
    attempt->result = REPAIR_CUT;
    if (work_is_late(repairer->engine))
        return NULL;
    TRY(files_read(repairer->engine->store, input->hash, &bytes));
    runner_set_input(runner, &bytes, input->suffix);
    TRY(repair_try(runner, &bytes, sample->crash, sample->cause, &attempt->candidate.patch,
                   &attempt->result, NULL));
    if (attempt->result == REPAIR_CUT)
        return NULL;
    return work_remember(repairer->engine, repair_key(repairer, attempt), &REPAIR_ENCODING,
                         &attempt->result);
}

static struct error *repair_all(struct repairer *repairer, attempts_t *attempts)
{
    vec_each (attempt, attempts) {
        if (!attempt->is_wanted)
            continue;
        AUTO_FREE void *stored = NULL;
        TRY(work_recall(repairer->engine, repair_key(repairer, attempt), &REPAIR_ENCODING,
                        &stored));
        if (stored)
            attempt->result = *(const enum repair_result *)stored;
        else
            vec_push(&repairer->pending, attempt);
    }
    if (!repairer->pending.count)
        return NULL;
    TRY(work_prepare_steps(repairer->engine, repairer->inputs));
    return workers_run(&repairer->engine->workers, "repair", repairer->pending.count, repair_one,
                       repairer);
}

struct error *experiments_repair(struct engine *engine, const input_list_t *inputs,
                                 const samples_t *samples, attempts_t *attempts)
{
    struct repairer repairer = {engine, inputs, samples};
    struct error *error = repair_all(&repairer, attempts);
    vec_free(&repairer.pending);
    return error ?: store_commit(engine->store);
}

/* One number in one passing run. */
struct forcing {
    const struct attempt *attempt;
    size_t input; /* among the passing ones */
    uint64_t key;
    enum reaction reaction;
    bool is_known;
};

struct forcer {
    struct engine *engine;
    contents_t passing;
    VEC(struct forcing) forcings;
};

static struct error *force_one(void *context, size_t index, struct runner *runner)
{
    struct forcer *forcer = context;
    struct forcing *forcing = &forcer->forcings.items[index];
    AUTO_VEC bytes_t bytes = {0};
    if (forcing->is_known || work_is_late(forcer->engine))
        return NULL;
    TRY(files_read_passing(forcer->engine->store, forcer->passing.items[forcing->input].hash,
                           &bytes));
    runner_set_input(runner, &bytes, forcer->passing.items[forcing->input].suffix);
    size_t cuts = bounded_cuts();
    TRY(norms_force(runner, &bytes, &forcing->attempt->candidate.patch.point,
                    forcing->attempt->number, &forcing->reaction));
    forcing->is_known = bounded_cuts() == cuts;
    return forcing->is_known
               ? work_remember(forcer->engine, forcing->key, &REACTION_ENCODING, &forcing->reaction)
               : NULL;
}

static struct error *add_forcings(struct forcer *forcer, const struct attempt *attempt,
                                  const struct norm *norm)
{
    struct patch patch = {attempt->candidate.patch.point, .value = attempt->number};
    for (size_t i = 0; i < MIN(norm->runs, NORM_EXAMPLES); i++) {
        size_t input = norm->examples[i];
        if (input >= forcer->passing.count)
            continue;
        uint64_t key = hash_text(patch_key(forcer->passing.items[input].hash, &patch), "reaction");
        AUTO_FREE void *stored = NULL;
        TRY(work_recall(forcer->engine, key, &REACTION_ENCODING, &stored));
        vec_push(&forcer->forcings,
                 {attempt, input, key, stored ? *(enum reaction *)stored : REACTION_NONE, stored});
    }
    return NULL;
}

static struct error *force_all(struct forcer *forcer, const input_list_t *inputs,
                               const samples_t *samples, const struct norms *norms,
                               const attempts_t *attempts)
{
    AUTO_VEC sizes_t shared = {0};
    table_list_shared_numbers(samples, attempts, &shared);
    TRY(files_list_passing(forcer->engine->store, &forcer->passing));
    vec_each (index, &shared) {
        const struct attempt *attempt = &attempts->items[*index];
        TRY(add_forcings(forcer, attempt, norms_find(norms, &attempt->candidate.patch.point)));
    }
    vec_each (forcing, &forcer->forcings)
        if (!forcing->is_known) {
            TRY(work_prepare_steps(forcer->engine, inputs));
            return workers_run(&forcer->engine->workers, "probe", forcer->forcings.count, force_one,
                               forcer);
        }
    return NULL;
}

struct error *experiments_force(struct engine *engine, const input_list_t *inputs,
                                const samples_t *samples, const struct norms *norms,
                                attempts_t *attempts)
{
    struct forcer forcer = {engine};
    struct error *error = force_all(&forcer, inputs, samples, norms, attempts);
    AUTO(map_free) struct map reactions = {0};
    vec_each (forcing, &forcer.forcings) {
        engine->lacks_probes |= !forcing->is_known;
        *map_at(&reactions, forcing->attempt->candidate.key) |=
            1U << (forcing->is_known ? forcing->reaction : REACTION_COPES);
    }
    vec_each (attempt, attempts) {
        uint64_t seen = map_get(&reactions, attempt->candidate.key);
        attempt->is_refuted = seen && (seen & ~(1U << REACTION_NONE)) != 1U << REACTION_CRASH;
    }
    vec_free(&forcer.passing);
    vec_free(&forcer.forcings);
    return error;
}
