#include "published/coverage.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Each letter of the trace is a block. */
static size_t add(struct coverage_rule *rule, const char *trace)
{
    AUTO_VEC u32s_t blocks = {0};
    for (; *trace; trace++)
        vec_push(&blocks, (uint8_t)*trace);
    AUTO(graph_builder_free) struct graph_builder builder = {0};
    AUTO_VEC graph_t graph = {0};
    graph_builder_add(&builder, GRAPH_START, blocks.items, blocks.count);
    graph_builder_finish(&builder, &graph);
    return coverage_rule_add(rule, &graph);
}

static void a_new_edge_opens_a_group(void **state)
{
    AUTO(coverage_rule_free) struct coverage_rule rule = {0};
    assert_int_equal(add(&rule, "abc"), 0);
    assert_int_equal(add(&rule, "abbc"), 1);
    assert_int_equal(add(&rule, "abbbbc"), 1);
    assert_int_equal(add(&rule, "abc"), 0);
}

static void lacking_an_edge_of_all_opens_a_group(void **state)
{
    AUTO(coverage_rule_free) struct coverage_rule rule = {0};
    assert_int_equal(add(&rule, "abcd"), 0);
    assert_int_equal(add(&rule, "ab"), 1);
    assert_int_equal(add(&rule, "ab"), 1);
}

static void any_other_crash_joins_the_nearest(void **state)
{
    AUTO(coverage_rule_free) struct coverage_rule rule = {0};
    assert_int_equal(add(&rule, "axyz"), 0);
    assert_int_equal(add(&rule, "abcde"), 1);
    assert_int_equal(add(&rule, "abcd"), 1);
    assert_int_equal(add(&rule, "axy"), 0);
    assert_int_equal(rule.founders.count, 2);
}

static void empty_traces_share_a_group(void **state)
{
    AUTO(coverage_rule_free) struct coverage_rule rule = {0};
    assert_int_equal(add(&rule, ""), 0);
    assert_int_equal(add(&rule, "ab"), 1);
    assert_int_equal(add(&rule, ""), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_edge_opens_a_group),
        cmocka_unit_test(lacking_an_edge_of_all_opens_a_group),
        cmocka_unit_test(any_other_crash_joins_the_nearest),
        cmocka_unit_test(empty_traces_share_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
