#include "history/recorder.h"
#include "run/bounded.h"

enum { FIRST_ROOM = 1 << 18, STEPPED_BLOCKS = 20000000 /* for each second of the timeout */ };

static void history_destroy(void *cache)
{
    struct history *history = cache;
    for (size_t i = 0; i < AGENT_LANES; i++)
        vec_free(&history->threads[i].frames);
    fibers_clear(&history->fibers);
    vec_free(&history->values);
    vec_free(&history->sites);
    vec_free(&history->contexts);
    map_free(&history->site_numbers);
    map_free(&history->context_numbers);
    map_free(&history->blocks);
    map_free(&history->positions);
    shadow_free(&history->memory);
    strays_free(&history->strays);
    lives_free(&history->lives);
    windows_free(&history->windows);
    free(history);
}

/* The sites are decoded once, and serve all of a runner's runs. */
static void reset(struct history *history)
{
    for (struct thread *thread = history->threads; thread < history->threads + AGENT_LANES;
         thread++)
        *thread = (struct thread){.frames = {thread->frames.items, 0, thread->frames.capacity}};
    if (!history->sites.count)
        vec_push(&history->sites, {.effect = {.base = NO_REGISTER, .index = NO_REGISTER}});
    vec_each (site, &history->sites) {
        site->count = site->skipped = site->last_test = site->last_store = site->is_spread = 0;
        site->last_step = site->step_before = site->newest_store = 0;
    }
    strays_reset(&history->strays, runner_target(history->runner)->sanitizers &
                                       (SANITIZER_ADDRESS | SANITIZER_HWADDRESS));
    fibers_clear(&history->fibers);
    lives_reset(&history->lives);
    windows_begin_run(&history->windows);
    history->room = FIRST_ROOM;
    history->values.count = history->contexts.count = history->steps = 0;
    history->has_forgotten = false;
    vec_reserve(&history->values, history->room + VALUES_PER_STEP);
    vec_push(&history->values, {0});
    vec_push(&history->contexts, {0});
    map_free(&history->context_numbers);
    map_free(&history->blocks);
    map_free(&history->positions);
    shadow_clear(&history->memory);
}

static bool is_fuzz_entry(const struct history *history, const struct step *step)
{
    uint64_t address = step->instruction->address;
    if (!(step->instruction->flags & STARTS_FUNCTION))
        return false;
    const struct symbol *symbol = image_function_at(step->module->image, address);
    return (!step->module->tag && address == runner_target(history->runner)->fuzz_entry) ||
           (symbol && symbol->start == address && !strcmp(symbol->name, "LLVMFuzzerTestOneInput"));
}

uint32_t history_site(struct history *history, uint64_t resume)
{
    const uint64_t *known = map_find(&history->site_numbers, resume);
    struct site site = {resume};
    if (known || !runner_locate(history->runner, resume, &site.step))
        return known ? *known : 0;
    const struct instruction *instruction = site.step.instruction;
    effect_decode(site.step.module->image, instruction, &site.effect);
    site.place = site.step.module->tag | instruction->address;
    site.kind = instruction->kind;
    site.flags = instruction->flags;
    const struct code *code = site.step.module->code;
    bool may_leave = instruction_is_call(instruction) || instruction->kind == INSTRUCTION_JUMP ||
                     instruction->kind == INSTRUCTION_INDIRECT_JUMP;
    site.is_library_call = may_leave && !code_find(code, instruction->target);
    if (site.is_library_call)
        site.callee = library_find(code_callee_name(code, instruction) ?: "");
    site.is_fuzz_entry = is_fuzz_entry(history, &site.step);
    site.block = site.step.module->first_block + code_block_at(code, instruction->address);
    windows_catch_up(history, &site);
    vec_push(&history->sites, site);
    return *map_at(&history->site_numbers, resume) = history->sites.count - 1;
}

/* Whichever driver calls a fuzz target, its arguments are the input. */
static void enter_fuzz_target(struct history *history, const struct agent_step *step)
{
    uint64_t data = step->registers[ARGUMENT_REGISTERS[0]];
    if (step->registers[ARGUMENT_REGISTERS[1]] != history->input->count)
        return;
    value_id input = add_value(history, VALUE_INPUT, 0, 0);
    history->values.items[input].bits = data;
    shadow_set(&history->memory, data, history->input->count, input);
}

static bool has_ended(const struct history *history)
{
    return history->end.site && history->sites.items[history->end.site].count == history->end.count;
}

static void take_steps(void *context, size_t number, const struct agent_step *steps, size_t count)
{
    struct history *history = context;
    if (has_ended(history))
        return;
    struct thread *thread = history->thread = &history->threads[number];
    if (!thread->frames.count)
        vec_push(&thread->frames, {.stack = UINT64_MAX});
    if (history->windows.resumed)
        windows_resume(history, steps);
    for (const struct agent_step *step = steps; step < steps + count && !has_ended(history);
         step++) {
        uint32_t site = history->sites.items[thread->last_site].next;
        if (history->sites.items[site].resume != step->resume) {
            site = history_site(history, step->resume);
            history->sites.items[thread->last_site].next = site;
        }
        if (history->values.count >= history->room || shadow_is_full(&history->memory))
            collector_run(history);
        if (thread->last_site)
            steps_take(history, step->registers);
        if (thread->last_site && history->watcher.watch)
            history->watcher.watch(history->watcher.context, history, step->registers, site);
        if (history->sites.items[site].is_fuzz_entry)
            enter_fuzz_target(history, step);
        thread->last = *step;
        thread->last_site = site;
        history->sites.items[site].count++;
        history->steps++;
    }
}

static unsigned take_pause(void *context, const struct agent_pause *pause, const u32s_t *blocks)
{
    return has_ended(context) ? AGENT_MAX_SKIPS : windows_pause(context, pause, blocks);
}

struct history *history_of(struct runner *runner)
{
    void **cache = runner_step_cache(runner, history_destroy);
    return *cache = *cache ?: xcalloc(1, sizeof(struct history));
}

static struct error *record(struct runner *runner, const bytes_t *input, struct moment end,
                            struct watcher watcher, struct stop stop, const struct run **run,
                            struct history **ret)
{
    struct history *history = history_of(runner);
    struct windows *windows = &history->windows;
    history->runner = runner;
    history->input = input;
    history->end = end;
    history->watcher = watcher;
    reset(history);
    uint64_t blocks =
        stop.blocks ?: (uint64_t)(runner_target(runner)->options.timeout * STEPPED_BLOCKS);
    *ret = NULL;
    struct run_request request = {input,
                                  RUN_STEPPED,
                                  stop.seconds,
                                  blocks,
                                  .sink_context = history,
                                  .step_sink = take_steps,
                                  .pause_sink = windows->chosen.count ? take_pause : NULL,
                                  .watches = windows->asked.items,
                                  .watch_count = windows->asked.count};
    TRY(bounded_run(runner, &request, run));
    if ((*run)->outcome == OUTCOME_ERROR ||
        (end.site ? !has_ended(history) : (*run)->thread >= AGENT_LANES))
        return NULL;
    if (!end.site)
        history->thread = &history->threads[(*run)->thread];
    vec_reserve(&history->values, history->values.count + VALUES_PER_STEP);
    *ret = history->thread->last_site ? history : NULL;
    if (*ret)
        calls_resolve(history);
    return NULL;
}

static struct error *record_to_end(struct runner *runner, const bytes_t *input, struct stop stop,
                                   const struct run **run, struct history **ret)
{
    TRY(record(runner, input, (struct moment){0}, (struct watcher){0}, stop, run, ret));
    return (*run)->must_repeat
               ? record(runner, input, (struct moment){0}, (struct watcher){0}, stop, run, ret)
               : NULL;
}

struct error *history_record_windows(struct runner *runner, const bytes_t *input,
                                     const struct run **run, struct history **ret)
{
    return record_to_end(runner, input, (struct stop){0}, run, ret);
}

struct error *history_record_part(struct runner *runner, const bytes_t *input, struct stop stop,
                                  const struct run **run, struct history **ret)
{
    windows_clear(&history_of(runner)->windows);
    return record_to_end(runner, input, stop, run, ret);
}

struct error *history_record(struct runner *runner, const bytes_t *input, const struct run **run,
                             struct history **ret)
{
    return history_record_part(runner, input, (struct stop){0}, run, ret);
}

struct error *history_watch(struct runner *runner, const bytes_t *input, struct watcher watcher,
                            const struct run **run, struct history **ret)
{
    windows_clear(&history_of(runner)->windows);
    return record(runner, input, (struct moment){0}, watcher, (struct stop){0}, run, ret);
}

struct error *history_record_until(struct runner *runner, const bytes_t *input, struct moment end,
                                   struct history **ret)
{
    const struct run *run;
    return record(runner, input, end, (struct watcher){0}, (struct stop){0}, &run, ret);
}
