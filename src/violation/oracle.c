/* An oracle, such as a check of an invariant or of a round trip, fails at one line whatever the
 * bug. What tells the bugs apart is the code that wrote what it found wrong. */
#include "base/hash.h"
#include "violation/finder.h"

enum { MAX_READ = 4096, MAX_COMPARED = 1 << 20 };
enum { MADE = KIND(CONSTANT) | KIND(SUM) | KIND(COMPUTED) };

static const char *function_at(const struct history *history, place_t place)
{
    const struct source_frame *frame =
        program_own_frame(runner_target(history->runner)->program, place);
    return frame ? frame->function : "";
}

static int line_at(const struct history *history, place_t place)
{
    const struct source_frame *frame =
        program_own_frame(runner_target(history->runner)->program, place);
    return frame ? frame->line : 0;
}

static uint64_t identify_line(const struct history *history, place_t place)
{
    int line = line_at(history, place);
    return line ? hash_text(line, function_at(history, place)) : place;
}

static bool is_writer(const struct history *history, const struct site *site)
{
    return site->newest_store && site_of(history, site->newest_store) == site;
}

/* The run's last store. A check only reads, so it comes after that. */
static value_id find_last_store(const struct history *history)
{
    value_id last = 0;
    vec_each (site, &history->sites)
        last = MAX(last, site->newest_store);
    return last;
}

static bool only_reads(const struct history *history, value_id test)
{
    const char *checker = function_at(history, value_place(history, test));
    vec_each (site, &history->sites)
        if (is_writer(history, site) && !strcmp(function_at(history, site->place), checker))
            return false;
    return true;
}

/* What a test was worked out from, back to the stores. */
struct reading {
    struct map values;
    value_id newest_store;
    bool is_summary; /* a loop or a call made it, which may have read more than it kept */
    bool has_input;  /* it comes straight from the input */
    value_id comparison;
};

static void reading_free(struct reading *reading)
{
    map_free(&reading->values);
}

static bool is_comparison(const struct history *history, value_id id)
{
    const struct library_function *callee = site_of(history, id)->callee;
    return value_is(history, id, KIND(LIBRARY)) && callee && callee->other;
}

static void take_reading(const struct history *history, value_id test, value_id start,
                         struct reading *ret)
{
    size_t i = ret->values.count;
    for (map_add(&ret->values, test); i < MIN(ret->values.count, MAX_READ); i++) {
        value_id id = ret->values.entries[i].key;
        const struct value *value = value_at(history, id);
        if (value->kind == VALUE_STORE)
            ret->newest_store = MAX(ret->newest_store, id);
        if (is_comparison(history, id))
            ret->comparison = ret->comparison ?: id;
        if (id <= start)
            continue;
        ret->has_input |= value->kind == VALUE_FIELD;
        ret->is_summary |= value->flags & IS_REPEATED || value->kind == VALUE_RETURN;
        if (value->a)
            map_add(&ret->values, value->a);
        if (value->b && value->kind >= VALUE_SUM)
            map_add(&ret->values, value->b);
    }
}

/* The latest store that anything has read since `start`, or whose value an optimizer handed to the
 * check in a register. */
static value_id find_newest_read(const struct history *history, const trail_t *tests, value_id test,
                                 value_id start)
{
    AUTO(reading_free) struct reading reading = {0};
    take_reading(history, test, start, &reading);
    vec_each (other, tests)
        if (*other > start)
            take_reading(history, *other, start, &reading);
    value_id newest = reading.newest_store;
    uint64_t since = site_of(history, start)->last_step;
    vec_each (site, &history->sites) {
        value_id stored = value_at(history, site->newest_store)->a;
        if (is_writer(history, site) ? map_find(&reading.values, stored) != NULL
                                     : site->last_step > since)
            newest = MAX(newest, site->newest_store);
    }
    return newest;
}

/* What became of a test's line so far. A compiler may have made several branches of it. */
struct record {
    uint64_t rounds;
    uint64_t passed; /* the step at which it last did, or 0 */
    bool has_pair;   /* it compares two variables */
};

static struct record find_record(const struct history *history, value_id test)
{
    struct record record = {0};
    uint64_t line = identify_line(history, value_place(history, test));
    vec_each (site, &history->sites) {
        if (!site->last_test || identify_line(history, site->place) != line)
            continue;
        const struct value *operands = value_at(history, site->last_test);
        bool is_current = site->last_test > find_last_store(history);
        record.passed = MAX(record.passed, is_current ? site->step_before : site->last_step);
        record.rounds += site->count;
        record.has_pair |= operands->b && operands->a != operands->b;
    }
    return record;
}

/* If the check has passed since `written`, then something later broke it, though the check was not
 * seen to read that. It is the latest store that is not made in every round, as a statistic is. */
static value_id find_change(const struct history *history, const struct record *record,
                            value_id written)
{
    if (!record->passed || (written && site_of(history, written)->last_step > record->passed))
        return written;
    AUTO(map_free) struct map counts = {0}; /* by line, since compilers duplicate code */
    vec_each (site, &history->sites)
        if (is_writer(history, site))
            *map_at(&counts, identify_line(history, site->place)) += site->count;
    vec_each (site, &history->sites)
        if (is_writer(history, site) && site->last_step > record->passed &&
            map_get(&counts, identify_line(history, site->place)) < record->rounds)
            written = MAX(written, site->newest_store);
    return written;
}

/* The store that a value was last put in memory by, or 0. */
static value_id find_store(const struct history *history, value_id id)
{
    AUTO_VEC trail_t trail = {0};
    trail_follow(history_whole(history), id, TRAIL_NUMBER, &trail);
    return trail_find(history_whole(history), &trail, KIND(STORE));
}

/* The value's place, or the call `level` frames out; but past those of the standard library. */
static place_t own_place(const struct history *history, value_id id, unsigned level)
{
    struct program *program = runner_target(history->runner)->program;
    unsigned depth = history->contexts.items[value_at(history, id)->context].depth;
    place_t place =
        level ? blame_caller(history_whole(history), id, level) : value_place(history, id);
    while (level < depth && !program_own_frame(program, place))
        place = blame_caller(history_whole(history), id, ++level);
    return place;
}

/* Where a stored value was decided on. A routine that stores what it is handed, such as put_byte(),
 * does so on its caller's behalf; and a compiler makes one store of several. */
static place_t find_author(const struct history *history, value_id store)
{
    enum { MAX_LEVELS = 3, JUST_BEFORE = 16 };
    const struct value *value = value_at(history, store);
    value_id source = value->a;
    while (value_is(history, source, KIND(CAST)) && value_at(history, source)->a)
        source = value_at(history, source)->a;
    if (!value_is(history, source, MADE))
        return own_place(history, store, 0);
    uint32_t context = value->context;
    if (context == value_at(history, source)->context && store - source < JUST_BEFORE &&
        line_at(history, value_place(history, source)) &&
        (value_is(history, source, KIND(CONSTANT)) ||
         !line_at(history, value_place(history, store)) ||
         strcmp(function_at(history, value_place(history, source)),
                function_at(history, value_place(history, store))) != 0))
        return value_place(history, source);
    for (unsigned level = 1; level <= MAX_LEVELS && context; level++) {
        context = history->contexts.items[context].parent;
        if (context == value_at(history, source)->context)
            return own_place(history, store, level);
    }
    return own_place(history, store, 0);
}

static uint64_t identify(const struct history *history, value_id store)
{
    return identify_line(history, find_author(history, store));
}

/* A wrong byte may be copied on, as by a decoder. It counts where it was first stored, and where it
 * was made; one that was only ever copied went wrong at one of its stores. */
static void blame_byte(struct finder *finder, value_id byte)
{
    const struct history *history = finder->history;
    AUTO(map_free) struct map copies = {0};
    value_id first = 0, id = byte;
    for (; value_is(history, id, KIND(STORE) | KIND(LOAD) | KIND(CAST) | KIND(RETURN));
         id = value_at(history, id)->a)
        if (value_is(history, id, KIND(STORE)))
            map_add(&copies, identify(history, first = id));
    if (!first)
        return;
    uint64_t producer = 0;
    if (value_is(history, id, MADE))
        producer = hash_number(identify(history, first),
                               blame_position(history_whole(history), value_place(history, id), 1));
    else
        map_each (entry, &copies)
            producer += entry->key;
    finder->cause->producer = producer;
    finder->cause->writer = find_author(history, first);
}

/* Whether the test went by the latest call like memcmp(): by its result, or by that of a routine on
 * the test's line that made it, such as the == of two strings. */
static bool is_by_comparison(const struct history *history, value_id test,
                             const struct reading *reading)
{
    const struct comparison *last = &history->thread->comparison;
    if (!last->differs || reading->comparison)
        return last->differs && last->site == value_at(history, reading->comparison)->site;
    uint32_t site = last->site, context = last->context;
    for (; context && context != value_at(history, test)->context;
         context = history->contexts.items[context].parent)
        site = history->contexts.items[context].call;
    return identify_line(history, history->sites.items[site].place) ==
           identify_line(history, value_place(history, test));
}

/* Of the first two bytes that are known to differ, the one that was written later; or 0. */
static value_id find_difference(struct history *history)
{
    const struct comparison *last = &history->thread->comparison;
    value_id unknown = 0;
    for (uint64_t at = 0; at < MIN(last->length, MAX_COMPARED); at++) {
        int x = history_byte(history, last->first + at),
            y = history_byte(history, last->second + at);
        value_id later = MAX(shadow_get(&history->memory, last->first + at),
                             shadow_get(&history->memory, last->second + at));
        if (x >= 0 && y >= 0 && x != y)
            return later;
        if (x < 0 || y < 0)
            unknown = unknown ?: later;
        if (last->is_text && (!x || !y))
            break;
    }
    return unknown;
}

/* Whether the test is of the program's state, which it fetched itself, and not of an argument. */
static bool is_invariant(const struct history *history, value_id test,
                         const struct reading *reading, const struct record *record, value_id start)
{
    const struct value *operands = value_at(history, test);
    if (reading->is_summary)
        return true;
    unsigned tester = blame_depth(history_whole(history), test);
    value_id newest = MAX(operands->a, operands->b);
    if (only_reads(history, test))
        return (record->has_pair || record->passed) && newest > start &&
               slice_frame(history_whole(history), newest) >=
                   slice_frame(history_whole(history), test);
    return record->has_pair && record->passed &&
           blame_depth(history_whole(history), operands->a) <= tester &&
           (!operands->b || blame_depth(history_whole(history), operands->b) <= tester);
}

/* A constant, or the flag of a comparison, which a compiler may return in place of one. */
static bool is_verdict(const struct history *history, value_id id)
{
    AUTO_VEC trail_t trail = {0};
    trail_follow(history_whole(history), id, TRAIL_NUMBER, &trail);
    vec_each (step, &trail) {
        if (value_is(history, *step, KIND(LOAD) | KIND(SUM)))
            break;
        if (site_of(history, *step)->effect.operation == OPERATION_CONDITION)
            return true;
    }
    return !value_has(history, id, IS_VARIABLE);
}

static bool tests_verdict(const struct history *history, value_id test)
{
    const struct value *operands = value_at(history, test);
    return is_verdict(history, operands->a) && (!operands->b || is_verdict(history, operands->b));
}

/* The latest test of a call that has returned, which is what made a predicate false; or 0. */
static value_id find_inner_test(const struct history *history, value_id test, value_id start)
{
    value_id inner = 0, result = value_at(history, test)->a;
    while (value_is(history, result, KIND(CAST)))
        result = value_at(history, result)->a;
    if (!value_is(history, result, KIND(RETURN)) || !is_verdict(history, result))
        return 0;
    vec_each (site, &history->sites)
        if (site->last_test > start && site->last_test < result &&
            slice_is_nested(history_whole(history), site->last_test) &&
            !tests_verdict(history, site->last_test))
            inner = MAX(inner, site->last_test);
    return inner;
}

void oracle_examine(struct finder *finder)
{
    struct history *history = finder->history;
    AUTO_VEC trail_t tests = {0};
    history_list_tests(history, &tests);
    value_id test = history_failed_test(history, &tests);
    if (!test)
        return;
    struct cause *cause = finder->cause;
    value_id start = find_last_store(history), inner = find_inner_test(history, test, start);
    AUTO(reading_free) struct reading reading = {0};
    take_reading(history, inner ?: test, start, &reading);
    struct record record = find_record(history, test);
    value_id written = is_by_comparison(history, test, &reading) ? find_difference(history) : 0;
    if (written) {
        blame_byte(finder, written);
    } else if (!reading.comparison && !reading.has_input && start &&
               (inner || is_invariant(history, test, &reading, &record, start))) {
        /* Where two fields disagree, one of them is wrong. A sum may be wrong by what it lacks. */
        const struct value *operands = value_at(history, inner ?: test);
        bool is_direct = !reading.is_summary && operands->a != operands->b &&
                         find_store(history, operands->a) && find_store(history, operands->b);
        written = is_direct ? reading.newest_store
                            : find_change(history, &record,
                                          find_newest_read(history, &tests, inner ?: test, start));
        if (!written)
            return;
        cause->producer =
            hash_number(identify(history, written),
                        inner ? identify_line(history, value_place(history, inner)) : 0);
        cause->writer = find_author(history, written);
        /* A write that turned a check from passing to failing is one bug, whichever line tells. */
        if (record.passed && site_of(history, written)->last_step > record.passed)
            cause->violation.key = cause->producer = identify(history, written);
    }
    if (!cause->writer)
        return;
    /* A check at the intake would serve any bug, and who calls the oracle is chance. */
    cause->is_produced_in_bulk = false;
    cause->candidate_count = 0;
    cause->depth = blame_depth(history_whole(history), test);
    chain_add(finder, written, SIDE_NUMBER, NO_LINK);
}
