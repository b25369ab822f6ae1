#include "support/testing.h"
#include "triage/plan.h"

enum { EFFORT = 500, MOST_INPUTS = 6000 };

static struct plan plan_for(size_t count, double seconds, bool is_large)
{
    static struct input inputs[MOST_INPUTS];
    static const struct known_crash crash;
    AUTO_VEC input_list_t list = {0};
    for (size_t i = 0; i < count; i++) {
        inputs[i] = (struct input){.replay.seconds = i ? seconds * 100 : seconds, .known = &crash};
        vec_push(&list, &inputs[i]);
    }
    return plan_make(EFFORT, &list, is_large);
}

static void a_quick_target_gets_the_whole_effort_however_busy_the_machine(void **state)
{
    struct plan plan = plan_for(6, 0.05, false);
    assert_false(plan.is_dear);
    assert_int_equal(plan_share(&plan, 6), EFFORT);
    assert_int_equal(plan_share(&plan, 1000), EFFORT / 4);
}

static void dear_runs_are_spent_in_step_with_the_inputs(void **state)
{
    struct plan few = plan_for(6, 0.3, false), many = plan_for(MOST_INPUTS, 0.3, false);
    assert_true(few.is_dear);
    assert_in_range(plan_share(&few, 1), 6, 4 * 6);
    assert_int_equal(plan_share(&few, 6), 0);
    assert_int_equal(plan_share(&many, 20), EFFORT);
    assert_true(plan_for(6, 0.01, true).is_dear);
}

static void what_decides_the_groups_does_not_go_by_the_clock(void **state)
{
    struct plan quick = plan_for(6, 0.001, false), slow = plan_for(6, 2, false);
    assert_int_equal(slow.samples, quick.samples);
    assert_int_equal(slow.repairs, quick.repairs);
    assert_int_equal(slow.probed, quick.probed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quick_target_gets_the_whole_effort_however_busy_the_machine),
        cmocka_unit_test(dear_runs_are_spent_in_step_with_the_inputs),
        cmocka_unit_test(what_decides_the_groups_does_not_go_by_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
