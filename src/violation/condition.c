/* The program stopped itself. Where it did says little: compilers merge a function's calls to
 * abort(), and a project may send every failure through one routine. What counts is the test that
 * failed, and on whose behalf. */
#include "violation/finder.h"

static void follow_operand(struct finder *finder, value_id operand, bool is_alone, uint8_t user)
{
    const struct slice *slice = finder->slice;
    AUTO_VEC trail_t trail = {0};
    trail_follow(slice, operand, TRAIL_NUMBER, &trail);
    if (!operand)
        return;
    chain_add(finder, operand, SIDE_NUMBER, user);
    wrap_examine_test(finder, slice->failed_test, operand);
    /* Against a constant, it is plain which side is wrong. */
    if (is_alone) {
        chain_blame_intake(finder, &trail, TRAIL_NUMBER, !value_at(slice, operand)->bits);
        if (trail_find(slice, &trail, KIND(STORE)))
            chain_find_producer(finder, &trail);
    } else {
        unsigned depth =
            MIN(blame_depth(slice, trail_intake(slice, &trail)), blame_boundary(slice));
        finder->cause->depth = MAX(finder->cause->depth, depth);
    }
}

void condition_examine(struct finder *finder)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    const trail_t *tests = &finder->slice->tests;
    if (slice->check.kind)
        return undefined_examine(finder);
    cause->flaw = FLAW_CONDITION;
    cause->depth = blame_check_depth(slice);
    value_id test = slice->failed_test;
    if (!test)
        return;
    size_t failed = 0;
    while (tests->items[failed] != test)
        failed++;
    cause->test = cause->arrival = value_place(slice, test);
    cause->arrivals = site_of(slice, test)->count;
    /* A test at the very start of a function is a precondition, which its caller has broken. */
    unsigned tester = blame_depth(slice, test);
    trail_t earlier = {tests->items + failed + 1, tests->count - failed - 1};
    cause->depth =
        MAX(tester, MIN(tester + (earlier.count && !blame_last_test(slice, &earlier, tester)),
                        blame_boundary(slice)));
    uint8_t user = chain_add_link(finder, test, LINK_TESTED, SIDE_NUMBER, NO_LINK);
    const struct value *operands = value_at(slice, test);
    follow_operand(finder, operands->a, !operands->b || operands->a == operands->b, user);
    follow_operand(finder, operands->a == operands->b ? 0 : operands->b, false, user);
}
