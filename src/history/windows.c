/* What a history does at the edges of a gap. It forgets all that the gap may have changed, so that
 * nothing which it holds is out of date. */
#include "history/recorder.h"

enum { WORD = 8 };

void windows_clear(struct windows *windows)
{
    vec_each (watch, &windows->watches)
        vec_free(&watch->changes);
    windows->chosen.count = windows->watches.count = windows->asked.count = windows->last_window =
        0;
    map_free(&windows->watch_numbers);
}

void windows_free(struct windows *windows)
{
    windows_clear(windows);
    vec_free(&windows->chosen);
    vec_free(&windows->watches);
    vec_free(&windows->asked);
    vec_free(&windows->skipped);
    vec_free(&windows->openings);
}

static struct watch *first_asked(const struct windows *windows)
{
    return &windows->watches.items[windows->watches.count - windows->asked.count];
}

void windows_begin_run(struct windows *windows)
{
    for (size_t i = 0; i < windows->asked.count; i++)
        first_asked(windows)[i].changes.count = 0;
    windows->stretch = windows->gap = windows->start = windows->skips = 0;
    windows->has_failed = windows->has_skipped_reads = false;
    windows->skipped.count = windows->openings.count = 0;
    windows->resumed = NULL;
}

static bool is_chosen(const struct windows *windows, uint32_t stretch)
{
    return stretch < windows->chosen.count && windows->chosen.items[stretch];
}

bool windows_choose(struct windows *windows, uint32_t stretch)
{
    bool is_new = !is_chosen(windows, stretch);
    while (windows->chosen.count <= stretch)
        vec_push(&windows->chosen, false);
    windows->chosen.items[stretch] = true;
    return is_new;
}

static uint64_t watch_key(uint64_t address, uint32_t size)
{
    return address * 2 * WORD + size;
}

const struct watch *windows_find(const struct windows *windows, uint64_t address, uint32_t size)
{
    const uint64_t *number = map_find(&windows->watch_numbers, watch_key(address, size));
    return number ? &windows->watches.items[*number] : NULL;
}

void windows_watch(struct windows *windows, uint64_t address, uint32_t size)
{
    if (windows->asked.count == AGENT_MAX_WATCHES || windows_find(windows, address, size))
        return;
    *map_at(&windows->watch_numbers, watch_key(address, size)) = windows->watches.count;
    vec_push(&windows->watches, {address, .size = size});
    vec_push(&windows->asked, {address, size});
}

uint32_t watch_last_change(const struct watch *watch, uint32_t end)
{
    for (size_t i = watch->changes.count; i--;)
        if (watch->changes.items[i] < end)
            return watch->changes.items[i];
    return 0;
}

static void pass_stretches(struct windows *windows, const struct agent_pause *pause)
{
    for (unsigned passed = 0; passed < MAX(windows->skips, 1); passed++, windows->stretch++)
        for (size_t i = 0; i < windows->asked.count; i++)
            if (pause->written[passed] >> i & 1)
                vec_push(&first_asked(windows)[i].changes, windows->stretch);
}

static unsigned count_skips(const struct windows *windows)
{
    unsigned skips = 0;
    while (skips < AGENT_MAX_SKIPS && !is_chosen(windows, windows->stretch + skips))
        if (windows->stretch + ++skips == windows->last_window)
            break;
    return skips;
}

static void count_blocks(struct history *history, const u32s_t *blocks)
{
    u32s_t *skipped = &history->windows.skipped;
    for (size_t most = program_block_count(runner_target(history->runner)->program);
         skipped->count <= most;)
        vec_push(skipped, 0);
    vec_each (block, blocks)
        skipped->items[*block]++;
}

static void begin_gap(struct history *history, const struct agent_pause *pause)
{
    uint64_t after[COUNT_OF(pause->registers)];
    memcpy(after, pause->registers, sizeof after);
    history->windows.gap = history->windows.stretch;
    history->thread = history->threads;
    if (history->thread->last_site)
        steps_take(history, after);
    history->thread->last_site = 0;
}

unsigned windows_pause(struct history *history, const struct agent_pause *pause,
                       const u32s_t *blocks)
{
    struct windows *windows = &history->windows;
    if ((windows->has_failed |= !pause))
        return windows->skips;
    pass_stretches(windows, pause);
    if (windows->skips)
        count_blocks(history, blocks);
    unsigned skips = count_skips(windows);
    if (skips && !windows->skips)
        begin_gap(history, pause);
    if (!skips && windows->skips) {
        windows->resumed = pause;
        windows->start = windows->stretch;
    }
    return windows->skips = skips;
}

/* The input stays, since whatever is read from it is compared with its bytes. */
static void drop_all_but_input(void *context, uint32_t *ids, size_t count)
{
    const struct history *history = context;
    for (size_t i = 0; i < count; i++)
        if (ids[i] && value_at(history, ids[i])->kind != VALUE_INPUT)
            ids[i] = 0;
}

static void forget_memory(struct history *history)
{
    const struct windows *windows = &history->windows;
    AUTO(map_free) struct map kept = {0};
    vec_each (watch, &windows->watches)
        if (watch_last_change(watch, windows->start) < windows->gap)
            for (uint64_t at = watch->address; at < watch->address + watch->size; at++)
                *map_at(&kept, at) = shadow_peek(&history->memory, at);
    shadow_visit(&history->memory, drop_all_but_input, history);
    map_each (entry, &kept)
        shadow_set(&history->memory, entry->key, 1, entry->value);
    map_free(&history->strays.spoilt);
}

static value_id add_opening(struct history *history, uint64_t address, uint32_t size)
{
    struct windows *windows = &history->windows;
    value_id id = add_value(history, VALUE_UNKNOWN, 0, 0);
    history->values.items[id].flags |= IS_SKIPPED;
    history->values.items[id].extra = windows->openings.count;
    vec_push(&windows->openings, {address, size, windows->start});
    return id;
}

static void forget_registers(struct history *history, const struct agent_step *step)
{
    struct thread *thread = history->thread;
    *thread = (struct thread){
        .frames = {thread->frames.items, thread->frames.count, thread->frames.capacity},
        .last_site = history_site(history, step->resume)};
    for (size_t i = 0; i < COUNT_OF(step->registers); i++)
        thread->registers[i] =
            with_bits(history, add_opening(history, 0, 0), step->registers[i], WORD);
    value_id vector = add_opening(history, 0, 0);
    for (size_t i = 0; i < VECTOR_COUNT; i++)
        for (size_t byte = 0; byte < VECTOR_SIZE; byte++)
            thread->vectors[i][byte] = vector;
    thread->last_site = 0;
}

void windows_catch_up(struct history *history, struct site *site)
{
    const u32s_t *counts = &history->windows.skipped;
    uint32_t skipped = site->block < counts->count ? counts->items[site->block] : 0;
    if (skipped == site->skipped)
        return;
    site->count += skipped - site->skipped;
    site->skipped = skipped;
    site->last_test = site->newest_store = 0;
    if (site->callee && site->callee->kind >= LIBRARY_READ && site->callee->kind <= LIBRARY_OPEN)
        history->windows.has_skipped_reads = true;
}

void windows_resume(struct history *history, const struct agent_step *step)
{
    struct windows *windows = &history->windows;
    windows->has_failed |= !calls_resume(history, TAKE(windows->resumed));
    windows->steps = history->steps++;
    vec_each (site, &history->sites)
        windows_catch_up(history, site);
    forget_memory(history);
    forget_registers(history, step);
}

value_id windows_open(struct history *history, uint64_t address, uint32_t size)
{
    const struct windows *windows = &history->windows;
    const struct watch *watch = windows_find(windows, address, size);
    if (watch && is_chosen(windows, watch_last_change(watch, windows->start)))
        return 0;
    return add_opening(history, address, size);
}

static void open_in_place(struct history *history, uint64_t address, uint32_t size)
{
    if (!shadow_get(&history->memory, address) &&
        shadow_span(&history->memory, address, size) == size)
        shadow_set(&history->memory, address, size, windows_open(history, address, size));
}

/* Of a large copy, only the parts matter that an earlier run found to be read later. */
void windows_open_source(struct history *history, uint64_t target, uint64_t source, uint64_t size)
{
    for (uint64_t at = 0; size <= SMALL_COPY && at < size; at += WORD)
        open_in_place(history, source + at, MIN(size - at, WORD));
    vec_each (watch, &history->windows.watches)
        if (size > SMALL_COPY && watch->address - target < size)
            open_in_place(history, source + (watch->address - target), watch->size);
}
