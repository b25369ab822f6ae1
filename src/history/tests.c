/* The branches that a run went by on its way to the crash. */
#include "history/history.h"
#include "history/numbers.h"
#include "history/trail.h"

static int compare_latest_first(const void *a, const void *b)
{
    return COMPARE(*(const value_id *)b, *(const value_id *)a);
}

void history_list_tests(const struct history *history, u32s_t *ret)
{
    const struct slice *whole = history_whole(history);
    vec_each (site, &history->sites)
        if (site->last_test && !slice_is_nested(whole, site->last_test))
            vec_push(ret, site->last_test);
    vec_sort(ret, compare_latest_first);
}

void history_list_odd_tests(const struct history *history, u32s_t *ret)
{
    const struct slice *whole = history_whole(history);
    vec_each (site, &history->sites)
        if (site->last_test && number_may_mislead(whole, site->last_test))
            vec_push(ret, site->last_test);
    vec_sort(ret, compare_latest_first);
}

static void list_sources(const struct history *history, const struct fault *fault, struct map *ret)
{
    enum { MAX_SOURCES = 256 };
    map_add(ret, fault->value);
    map_add(ret, fault->length);
    for (size_t i = 0; i < MIN(ret->count, MAX_SOURCES); i++) {
        const struct value *value = value_at(history, ret->entries[i].key);
        if (value->kind >= VALUE_RETURN)
            map_add(ret, value->a);
        if (value->kind >= VALUE_SUM)
            map_add(ret, value->b);
    }
}

void history_list_range_tests(const struct history *history, const struct fault *fault, u32s_t *ret)
{
    const struct slice *whole = history_whole(history);
    AUTO(map_free) struct map sources = {0};
    list_sources(history, fault, &sources);
    vec_each (site, &history->sites) {
        const struct value *test = value_at(history, site->last_test);
        if (!site->last_test ||
            (site->effect.order != ORDER_SIGNED && site->effect.order != ORDER_UNSIGNED))
            continue;
        if ((test->a && map_find(&sources, number_source(whole, test->a))) ||
            (test->b && map_find(&sources, number_source(whole, test->b))))
            vec_push(ret, site->last_test);
    }
    vec_sort(ret, compare_latest_first);
}

value_id history_find_refusal(const struct history *history, value_id pointer)
{
    AUTO_VEC trail_t trail = {0};
    trail_follow(history_whole(history), pointer, TRAIL_POINTER, &trail);
    if (trail.count < 2)
        return 0;
    value_id null = *vec_last(&trail), result = vec_last(&trail)[-1], last = 0;
    if (!value_is(history, null, KIND(CONSTANT)) || !value_is(history, result, KIND(RETURN)) ||
        value_at(history, result)->bits)
        return 0;
    vec_each (site, &history->sites)
        if (value_at(history, site->last_test)->context == value_at(history, null)->context)
            last = MAX(last, site->last_test);
    return last < result ? last : 0; /* else a later call has run the same code */
}

bool history_is_exit(const char *name)
{
    static const char *const names[] = {"abort", "exit", "_exit", "_Exit", "quick_exit"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static bool ends_program(const struct code *code, const struct instruction *instruction,
                         const struct instruction *fatal)
{
    if (instruction == fatal ||
        (instruction->kind == INSTRUCTION_CALL && instruction->target == fatal->target))
        return true;
    return instruction_is_call(instruction) &&
           history_is_exit(code_callee_name(code, instruction) ?: "");
}

/* Whether the program would have stopped whichever way the branch had gone. */
static bool is_doomed(const struct history *history, value_id test)
{
    enum { MAX_INSTRUCTIONS = 512 };
    const struct thread *thread = history->thread;
    const struct step *step = &site_of(history, test)->step;
    const struct code *code = step->module->code;
    size_t next = slice_frame(history_whole(history), test) + 1;
    const struct instruction *fatal =
        history->sites
            .items[next < thread->frames.count ? thread->frames.items[next].call
                                               : thread->last_site]
            .step.instruction;
    AUTO(map_free) struct map seen = {0};
    AUTO_VEC u32s_t pending = {0};
    vec_push(&pending, step->instruction->address);
    while (pending.count) {
        const struct instruction *at = code_find(code, pending.items[--pending.count]);
        if (!at || seen.count > MAX_INSTRUCTIONS)
            return false;
        if (!map_add(&seen, at->address) || ends_program(code, at, fatal) ||
            at->flags & CALLS_REPORT)
            continue;
        if (instruction_is_branch(at) || at->kind == INSTRUCTION_JUMP)
            vec_push(&pending, at->target);
        else if (instruction_ends_path(at))
            return false;
        if (at->kind != INSTRUCTION_JUMP)
            vec_push(&pending, at->address + at->length);
    }
    return true;
}

/* Some frameworks are handed a check's result untested. An earlier test then says nothing. */
static bool is_of_check(const struct slice *whole, value_id test, size_t frame)
{
    const struct source_frame *tester = program_own_frame(whole->program, value_place(whole, test));
    const struct source_frame *check =
        program_own_frame(whole->program, slice_live_site(whole, frame)->place);
    return slice_frame(whole, test) == frame && tester && check &&
           (!check->line || tester->line == check->line);
}

value_id history_failed_test(const struct history *history, const u32s_t *tests)
{
    const struct slice *whole = history_whole(history);
    size_t reporter = slice_find_reporter(whole);
    vec_each (test, tests)
        if ((!reporter || slice_frame(whole, *test) < reporter) && !is_doomed(history, *test))
            return !reporter || is_of_check(whole, *test, reporter - 1) ? *test : 0;
    return 0;
}
