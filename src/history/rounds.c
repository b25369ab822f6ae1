/* Works backwards through a long run. It steps the last stretches, watches what the crash took from
 * before them, and steps the stretches that last changed that. This goes on for a few rounds, since
 * a run that skips its steps costs little. */
#include "history/recorder.h"

enum {
    LONG_RUN = 192, /* in stretches; a shorter one is stepped whole */
    LAST_STRETCHES = 6,
    MOST_ROUNDS = 4,
    NEW_STRETCHES = 12, /* in one round, apart from those for registers */
    WIDENING = 3,       /* how many times longer a window gets for a register, in each round */
    /* How far from the crash openings matter, and what it costs to go on to an operand or to an
     * address. A value that was only moved is followed for nothing. */
    REACH = 9,
    OPERAND_COST = 1,
    ADDRESS_COST = 5,
};

struct rounds {
    struct runner *runner;
    const bytes_t *input;
    struct windows *windows;
    const struct run *run;
    struct history *history;
    uint32_t last;                /* the stretch of the crash */
    uint64_t crash;               /* its hash */
    u64s_t marks;                 /* bytes of ASan's shadow that tell of the crash's block */
    VEC(struct opening) openings; /* that the crash depends on, the nearest first */
    bool is_counted;              /* that block had a count of references */
};

static void rounds_free(struct rounds *rounds)
{
    vec_free(&rounds->marks);
    vec_free(&rounds->openings);
}

static struct error *record(struct rounds *rounds)
{
    TRY(history_record_windows(rounds->runner, rounds->input, &rounds->run, &rounds->history));
    rounds->windows->asked.count = 0;
    return NULL;
}

static uint32_t stretch_at(uint64_t blocks)
{
    return blocks / (AGENT_STRETCH - 1);
}

static bool is_same_run(const struct rounds *rounds)
{
    return rounds->run->outcome == OUTCOME_CRASH && !rounds->windows->has_failed &&
           !rounds->run->has_threads && stretch_at(rounds->run->length) == rounds->last &&
           crash_hash(&rounds->run->crash) == rounds->crash;
}

static void mark_roots(struct rounds *rounds, uint8_t *reach, struct slice *facts)
{
    const value_id roots[] = {facts->fault.value,        facts->fault.length,
                              facts->fault.unterminated, facts->check.operands[0],
                              facts->check.operands[1],  facts->failed_test};
    reach[facts->lives.event] = REACH - OPERAND_COST;
    if (facts->tests.count)
        reach[facts->tests.items[0]] = REACH - ADDRESS_COST;
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        reach[roots[i]] = REACH;
    rounds->is_counted = facts->lives.is_counted;
}

static void list_openings(struct rounds *rounds)
{
    struct history *history = rounds->history;
    AUTO(slice_free) struct slice facts;
    slicing_find_facts(history, rounds->run, &facts);
    AUTO_FREE uint8_t *reach = xcalloc(history->values.count, sizeof *reach);
    AUTO_VEC u32s_t found = {0};
    mark_roots(rounds, reach, &facts);
    for (value_id id = history->values.count - 1; id; id--) {
        if (!reach[id])
            continue;
        const struct value *value = value_at(history, id);
        bool is_move = value_is(history, id, KIND(LOAD) | KIND(STORE));
        int rest = reach[id] - (value->kind >= VALUE_SUM ? OPERAND_COST : 0);
        reach[value->a] = MAX(reach[value->a], rest);
        reach[value->b] = MAX(reach[value->b], rest - (is_move ? ADDRESS_COST : 0));
        if (value->flags & IS_SKIPPED)
            vec_push(&found, id);
    }
    rounds->openings.count = 0;
    for (int left = REACH; left; left--)
        vec_each (id, &found) {
            const struct opening *opening =
                &rounds->windows->openings.items[value_at(history, *id)->extra];
            if (reach[*id] == left && (opening->address || left > REACH - ADDRESS_COST))
                vec_push(&rounds->openings, *opening);
        }
}

/* Watches the openings in a run that steps next to nothing. */
static struct error *watch_openings(struct rounds *rounds)
{
    struct windows *windows = rounds->windows;
    vec_each (opening, &rounds->openings)
        if (opening->address)
            windows_watch(windows, opening->address, opening->size);
    if (!windows->asked.count)
        return NULL;
    size_t count = windows->chosen.count;
    windows->chosen.count = 1;
    struct error *error = record(rounds);
    windows->chosen.count = count;
    rounds->history = NULL;
    return error;
}

static size_t choose_range(struct windows *windows, int64_t start, int64_t end)
{
    size_t added = 0;
    for (int64_t stretch = MAX(start, 0); stretch < end; stretch++)
        added += windows_choose(windows, stretch);
    return added;
}

/* The stretches in which the block was freed and made. A count of references needs all its life. */
static size_t choose_life(const struct rounds *rounds)
{
    size_t added = 0;
    vec_each (mark, &rounds->marks) {
        const struct watch *watch = windows_find(rounds->windows, *mark, 1);
        uint32_t latest = watch_last_change(watch, rounds->last),
                 before = watch_last_change(watch, latest);
        added += windows_choose(rounds->windows, latest) + windows_choose(rounds->windows, before);
        if (rounds->is_counted)
            added += choose_range(rounds->windows, before, rounds->last);
    }
    return added;
}

/* Returns how many stretches it has added. */
static size_t choose_writers(const struct rounds *rounds, unsigned width)
{
    struct windows *windows = rounds->windows;
    size_t writers = 0, others = choose_life(rounds);
    vec_each (opening, &rounds->openings) {
        const struct watch *watch = windows_find(windows, opening->address, opening->size);
        if (!opening->address)
            others += choose_range(windows, (int64_t)opening->window - width, opening->window);
        else if (watch && writers < NEW_STRETCHES)
            writers += windows_choose(windows, watch_last_change(watch, opening->window));
    }
    return writers + others;
}

static size_t count_chosen(const struct windows *windows)
{
    size_t count = 0;
    vec_each (is_chosen, &windows->chosen)
        count += *is_chosen;
    return count;
}

static void watch_block(struct rounds *rounds)
{
    const struct run *run = rounds->run;
    if (run->block.start)
        vec_push(&rounds->marks, asan_shadow_of(run->block.start));
    if (crash_is(&run->crash, "use-after-poison"))
        vec_push(&rounds->marks, asan_shadow_of(run->crash.address));
    vec_each (mark, &rounds->marks)
        windows_watch(rounds->windows, *mark, 1);
}

/* Once the last window is stepped. Leaves no history if the whole run must be stepped after all. */
static struct error *work_backwards(struct rounds *rounds)
{
    rounds->crash = crash_hash(&rounds->run->crash);
    watch_block(rounds);
    bool has_grown = true;
    for (unsigned round = 0, width = 1; rounds->history && is_same_run(rounds); round++) {
        if (round == MOST_ROUNDS || !has_grown)
            return NULL;
        list_openings(rounds);
        TRY(watch_openings(rounds));
        has_grown = choose_writers(rounds, width);
        width *= WIDENING;
        if (!is_same_run(rounds) || count_chosen(rounds->windows) > rounds->last / 2)
            break;
        if (has_grown || !rounds->history)
            TRY(record(rounds));
    }
    rounds->history = NULL;
    return NULL;
}

/* Steps the end of a run that is taken to have this length; or as much as a short run has. */
static struct error *record_end(struct rounds *rounds, uint64_t length)
{
    struct windows *windows = rounds->windows;
    windows_clear(windows);
    rounds->last = stretch_at(length);
    if (rounds->last < LONG_RUN) {
        choose_range(windows, 0, LONG_RUN);
    } else {
        windows->last_window = rounds->last - LAST_STRETCHES + 1;
        windows_choose(windows, 0);
        choose_range(windows, windows->last_window, rounds->last + 1);
    }
    return record(rounds);
}

/* Without ASan, a stray write in any stretch may be the cause. */
struct error *history_record_crash(struct runner *runner, const bytes_t *input,
                                   const struct run **run, struct history **ret)
{
    uint64_t length = runner_known_length(runner, input);
    if (!(runner_target(runner)->sanitizers & SANITIZER_ADDRESS) ||
        (length && stretch_at(length) < LONG_RUN))
        return history_record(runner, input, run, ret);
    struct windows *windows = &history_of(runner)->windows;
    AUTO(rounds_free) struct rounds rounds = {runner, input, windows};
    TRY(record_end(&rounds, length));
    if (windows->gap && rounds.run->outcome == OUTCOME_CRASH && !windows->has_failed &&
        stretch_at(rounds.run->length) != rounds.last)
        TRY(record_end(&rounds, rounds.run->length));
    bool is_settled = !windows->gap || rounds.run->outcome == OUTCOME_TIMEOUT;
    if (windows->gap)
        TRY(work_backwards(&rounds));
    *run = rounds.run;
    *ret = rounds.history;
    return *ret || is_settled ? NULL : history_record(runner, input, run, ret);
}
