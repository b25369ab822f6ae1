#include "group/scores.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define assert_close(a, b) assert_float_equal(a, b, 1e-6)

static void a_perfect_grouping_scores_one(void **state)
{
    struct scores scores = scores_compute((char *[]){"a", "b", "a"}, (size_t[]){9, SIZE_MAX, 9}, 3);
    assert_int_equal(scores.groups, 2);
    assert_int_equal(scores.hidden, 0);
    assert_true(scores.purity == 1 && scores.inverse_purity == 1 && scores.f == 1);
    assert_true(scores.bug_f == 1 && scores.pair_f == 1);
}

static void a_merge_hides_the_smaller_bug(void **state)
{
    struct scores scores = scores_compute((char *[]){"a", "a", "a", "b"}, (size_t[4]){0}, 4);
    assert_int_equal(scores.bugs, 2);
    assert_int_equal(scores.hidden, 1);
    assert_close(scores.purity, 0.75);
    assert_close(scores.inverse_purity, 1);
    assert_close(scores.f, (3 * 6 / 7.0 + 2 / 5.0) / 4);
    assert_close(scores.bug_f, (6 / 7.0 + 2 / 5.0) / 2);
    assert_close(scores.pair_precision, 0.5);
    assert_close(scores.pair_recall, 1);
}

static void a_tied_majority_goes_to_the_later_name(void **state)
{
    const size_t groups[] = {0, 0, 1};
    assert_int_equal(scores_compute((char *[]){"b", "a", "a"}, groups, 3).hidden, 0);
    assert_int_equal(scores_compute((char *[]){"b", "a", "b"}, groups, 3).hidden, 1);
}

static void no_pairs_and_no_inputs_are_defined(void **state)
{
    struct scores scores = scores_compute((char *[]){"a", "a"}, (size_t[]){0, 1}, 2);
    assert_true(scores.pair_precision == 1 && scores.pair_recall == 0 && scores.pair_f == 0);
    assert_true(scores_compute(NULL, NULL, 0).f == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_perfect_grouping_scores_one),
        cmocka_unit_test(a_merge_hides_the_smaller_bug),
        cmocka_unit_test(a_tied_majority_goes_to_the_later_name),
        cmocka_unit_test(no_pairs_and_no_inputs_are_defined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
