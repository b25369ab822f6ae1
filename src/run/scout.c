#include "run/scout.h"

#include "base/cache.h"
#include "base/hash.h"
#include "base/progress.h"

/* A trap costs far more than the call that hits it. So the first few inputs go ahead, and the rest
 * meet only the traps that those have left. */
enum { ROUND_GROWTH = 32 };

static uint64_t cache_key(struct target *target, const struct module *module)
{
    return hash_text(used_files_hash(target->used_files, module->path), "functions that run");
}

void scout_recall(struct target *target, struct module *module)
{
    AUTO_VEC bytes_t entry = {0};
    cache_get(cache_key(target, module), &entry);
    vec_assign(&module->chosen, entry.items, entry.count / sizeof *module->chosen.items);
}

bool scout_is_needed(const struct target *target)
{
    vec_each (traced, &target->traced)
        if (traced->module->is_large)
            return !target->untraced_reason;
    return false;
}

struct round {
    worker_task *task;
    void *context;
    size_t start, end;
    struct progress *progress;
};

static struct error *run_task(void *context, size_t index, struct runner *runner)
{
    const struct round *round = context;
    TRY(round->task(round->context, round->start + index, runner));
    progress_step(round->progress);
    return NULL;
}

static struct error *set_traps(struct traced_module *traced, traps_t *traps)
{
    const struct module *module = traced->module;
    copy_destroy(TAKE(traced->copies[RUN_TRACED]));
    if (module->is_large)
        choice_list_traps(module->image, &module->own_functions, &module->chosen, traps);
    return traps->count ? copy_create_traps(traps, &traced->copies[RUN_TRACED]) : NULL;
}

static bool choose_those_hit(struct target *target, const struct traced_module *traced,
                             const traps_t *traps)
{
    struct module *module = traced->module;
    AUTO_VEC u64s_t hit = {0};
    for (size_t i = 0; i < traps->count; i++)
        if (copy_trap_was_hit(traced->copies[RUN_TRACED], i))
            vec_push(&hit, traps->items[i].address);
    if (!hit.count)
        return false;
    choice_add(module->image, &module->own_functions, &hit, &module->chosen);
    cache_put(cache_key(target, module), module->chosen.items,
              module->chosen.count * sizeof *module->chosen.items);
    return true;
}

static struct error *run_round(struct workers *workers, struct round *round, bool *has_changed)
{
    struct target *target = workers->target;
    AUTO_FREE traps_t *traps = xcalloc(target->traced.count, sizeof *traps);
    struct error *error = NULL;
    for (size_t i = 0; i < target->traced.count; i++)
        error = error ?: set_traps(&target->traced.items[i], &traps[i]);
    error = error ?: workers_run(workers, NULL, round->end - round->start, run_task, round);
    workers_replace_runners(workers);
    for (size_t i = 0; i < target->traced.count; i++) {
        *has_changed |= !error && choose_those_hit(target, &target->traced.items[i], &traps[i]);
        vec_free(&traps[i]);
    }
    return error;
}

struct error *scout_run(struct workers *workers, size_t count, worker_task *task, void *context,
                        bool *has_changed)
{
    struct target *target = workers->target;
    struct round round = {task, context, .progress = progress_begin("scout", count)};
    struct error *error = NULL;
    *has_changed = false;
    workers_replace_runners(workers);
    for (; !error && round.start < count; round.start = round.end) {
        round.end = MIN(count, MAX(round.start * ROUND_GROWTH, workers->count));
        error = run_round(workers, &round, has_changed);
    }
    progress_end(round.progress);
    TRY(error);
    if (*has_changed)
        TRY(program_decode_again(target->program));
    vec_each (traced, &target->traced)
        TRY(target_copy(target, traced, RUN_TRACED, NULL));
    return NULL;
}
