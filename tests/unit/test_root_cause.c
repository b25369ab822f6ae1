/* Each signal decides a case of its own, which goes the other way without it. */
#include "base/random.h"
#include "group/root_cause.h"
#include "support/testing.h"

enum { MAX_SUSPECTS = 40 };

static const struct crash CYCLE = {KIND_STACK_OVERFLOW, .frame_count = 2, .frames = {1, 2}},
                          OTHER_CYCLE = {KIND_STACK_OVERFLOW, .frame_count = 2, .frames = {2, 3}};

#define OVERFLOW(site, caller) \
    ((struct crash){"heap-buffer-overflow", .frame_count = 2, .frames = {site, caller}})
#define AT(site, context, ...) \
    { \
        &OVERFLOW(site, context), {__VA_ARGS__}, site, context \
    }

static const struct example {
    enum signal signal;
    bool joins;
    struct suspect pair[2];
} examples[] = {
    {SIGNAL_FLAW, false, {AT(1, 1, FLAW_BOUNDS), AT(1, 1, FLAW_FREED)}},
    {SIGNAL_CALLER, false, {AT(1, 2, FLAW_BOUNDS, 2), AT(1, 3, FLAW_BOUNDS, 2)}},
    {SIGNAL_PRODUCER,
     false,
     {AT(1, 1, FLAW_BOUNDS, .source = 6, .producer = 7),
      AT(1, 1, FLAW_BOUNDS, .source = 6, .producer = 8)}},
    {SIGNAL_SOURCE,
     true,
     {AT(1, 1, FLAW_NULL, .is_conclusive = true, .source = 7), AT(2, 2, FLAW_WILD, .source = 7)}},
    {SIGNAL_STRETCH,
     true,
     {AT(1, 2, FLAW_BOUNDS, .stretch = 7), AT(1, 3, FLAW_BOUNDS, .stretch = 7)}},
    {SIGNAL_UNCHECKED,
     true,
     {AT(1, 1, FLAW_NULL, .source = 7), AT(2, 2, FLAW_BOUNDS, .unchecked = {7})}},
    {SIGNAL_OBJECT, true, {AT(1, 1, FLAW_BOUNDS, .object = 7), AT(2, 2, FLAW_BOUNDS, .object = 7)}},
    {SIGNAL_CYCLE, true, {{&CYCLE, {0}, 1, 1}, {&OTHER_CYCLE, {0}, 2, 2}}},
};

static void group(const struct suspect *suspects, size_t count, unsigned signals, size_t *labels)
{
    unsigned joins[MAX_SUSPECTS];
    struct root_cause_options options = ROOT_CAUSE_DEFAULTS;
    options.signals = signals;
    root_cause_group(suspects, count, options, labels, joins);
}

static bool ends_join(const struct suspect *suspects, size_t count, unsigned signals)
{
    size_t labels[MAX_SUSPECTS];
    group(suspects, count, signals, labels);
    return labels[0] == labels[count - 1];
}

static void each_signal_decides_its_example(void **state)
{
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++) {
        assert_int_equal(ends_join(each->pair, 2, SIGNALS_ALL), each->joins);
        assert_int_equal(ends_join(each->pair, 2, SIGNALS_ALL & ~each->signal), !each->joins);
    }
}

static void a_crowd_of_callers_is_one_bug_unless_the_routine_was_blind(void **state)
{
    struct suspect callers[9];
    struct crash crashes[COUNT_OF(callers)];
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        crashes[i] = OVERFLOW(1, 2 + i);
        callers[i] = (struct suspect){&crashes[i], {FLAW_BOUNDS, 2}, 1, 2 + i};
    }
    assert_false(ends_join(callers, 8, SIGNALS_ALL));
    assert_true(ends_join(callers, 9, SIGNALS_ALL));
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        callers[i].origin.is_blind = true;
    assert_false(ends_join(callers, 9, SIGNALS_ALL));
}

static void overruns_under_one_stack_are_one_bug_unless_they_have_a_source(void **state)
{
    struct crash crash = OVERFLOW(1, 2);
    struct suspect pair[] = {{&crash, {FLAW_BOUNDS, 1}, 1, 1}, {&crash, {FLAW_BOUNDS, 2}, 1, 2}};
    assert_true(ends_join(pair, 2, SIGNALS_ALL));
    pair[1].origin.source = 7;
    assert_false(ends_join(pair, 2, SIGNALS_ALL));
}

static void repeating_a_crash_changes_no_group(void **state)
{
    enum { HALF = MAX_SUSPECTS / 2 };
    struct random random = {1};
    for (int round = 0; round < 200; round++) {
        struct suspect suspects[MAX_SUSPECTS];
        size_t before[HALF], after[MAX_SUSPECTS];
        for (size_t i = 0; i < HALF; i++) {
            suspects[i] = examples[random_below(&random, COUNT_OF(examples))].pair[i % 2];
            suspects[i].site += 2 * random_below(&random, 3);
            suspects[HALF + i] = suspects[0];
        }
        group(suspects, HALF, SIGNALS_ALL, before);
        group(suspects, MAX_SUSPECTS, SIGNALS_ALL, after);
        for (size_t i = 0; i < HALF; i++)
            for (size_t j = 0; j < i; j++)
                assert_int_equal(before[i] == before[j], after[i] == after[j]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_signal_decides_its_example),
        cmocka_unit_test(a_crowd_of_callers_is_one_bug_unless_the_routine_was_blind),
        cmocka_unit_test(overruns_under_one_stack_are_one_bug_unless_they_have_a_source),
        cmocka_unit_test(repeating_a_crash_changes_no_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
