/* The reducer's parts that run nothing: its queue and its edits. */
#include "reduce/mutate.h"
#include "reduce/queue.h"
#include "support/testing.h"

/* Each letter is a block. */
static graph_t graph_of(const char *trace)
{
    AUTO(graph_builder_free) struct graph_builder builder = {0};
    AUTO_VEC u32s_t blocks = {0};
    graph_t graph = {0};
    for (; *trace; trace++)
        vec_push(&blocks, (uint8_t)*trace);
    graph_builder_add(&builder, GRAPH_START, blocks.items, blocks.count);
    graph_builder_finish(&builder, &graph);
    return graph;
}

static void add(struct queue *queue, const char *trace)
{
    AUTO_VEC graph_t graph = graph_of(trace);
    queue_add(queue, &(struct specimen){.graph = graph});
}

static enum queue_reason judge(const struct queue *queue, const char *trace)
{
    AUTO_VEC graph_t graph = graph_of(trace);
    return queue_judge(queue, &graph);
}

static void a_mutant_is_kept_for_three_reasons(void **state)
{
    AUTO(queue_free) struct queue queue = {0};
    add(&queue, "abbbbcdz");
    assert_int_equal(judge(&queue, "abcdz"), QUEUE_FEWER_EDGES);
    assert_int_equal(judge(&queue, "abbbbcefgz"), QUEUE_DROPPED_EDGE);
    assert_int_equal(judge(&queue, "abbcdz"), QUEUE_FEWER_HITS);
    assert_int_equal(judge(&queue, "abbbbcdz"), QUEUE_REJECTED);
    assert_int_equal(judge(&queue, "abbbbbcdz"), QUEUE_REJECTED);
    assert_int_equal(judge(&queue, "abbcdcdz"), QUEUE_REJECTED);
}

static void an_edge_can_be_dropped_only_once(void **state)
{
    AUTO(queue_free) struct queue queue = {0};
    add(&queue, "abcz");
    add(&queue, "abdefz");
    assert_int_equal(judge(&queue, "abghiz"), QUEUE_REJECTED);
    assert_int_equal(queue.best, 0);
}

static void favourites_drop_different_edges(void **state)
{
    AUTO(queue_free) struct queue queue = {0};
    const char *traces[] = {"abmcz", "adefgmcz", "ademcz", "abmhiz"};
    for (size_t i = 0; i < COUNT_OF(traces); i++)
        add(&queue, traces[i]);
    queue_choose_favourites(&queue);
    for (size_t i = 0; i < COUNT_OF(traces); i++)
        assert_int_equal(queue.entries.items[i].is_favoured, i != 1);
}

static void short_paths_get_the_energy(void **state)
{
    AUTO(queue_free) struct queue queue = {0};
    add(&queue, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN");
    add(&queue, "abcdefghi");
    for (int i = 0; i < 4; i++)
        add(&queue, "az");
    assert_true(queue_energy(&queue, &queue.entries.items[0]) == 0.25);
    assert_true(queue_energy(&queue, &queue.entries.items[1]) == 1);
    assert_true(queue_energy(&queue, &queue.entries.items[2]) == 3);
}

static void a_deletion_can_mend_offsets_of_either_order(void **state)
{
    uint8_t file[64] = {48, 0, 0, 0, 0, 0, 0, 56, 12, [48] = 'x'};
    bytes_t bytes = {file, sizeof file};
    assert_true(mutate_delete_with_offsets(&bytes, 16, 16));
    assert_int_equal(bytes.count, 48);
    assert_memory_equal(file, ((uint8_t[]){32, 0, 0, 0, 0, 0, 0, 40, 12}), 9);
    assert_int_equal(file[32], 'x');
}

static void most_mutants_are_simpler_and_none_is_longer(void **state)
{
    enum { ROUNDS = 2000 };
    struct random random = {1};
    size_t simpler = 0;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_VEC bytes_t parent = {0};
        AUTO_VEC bytes_t mutant = {0};
        for (size_t size = random_below(&random, 200); size; size--)
            vec_push(&parent, random_next(&random));
        vec_assign(&mutant, parent.items, parent.count);
        mutate_randomly(&mutant, &random);
        assert_true(mutant.count <= parent.count);
        simpler += mutate_is_simpler(&mutant, &parent);
    }
    assert_true(simpler > ROUNDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mutant_is_kept_for_three_reasons),
        cmocka_unit_test(an_edge_can_be_dropped_only_once),
        cmocka_unit_test(favourites_drop_different_edges),
        cmocka_unit_test(short_paths_get_the_energy),
        cmocka_unit_test(a_deletion_can_mend_offsets_of_either_order),
        cmocka_unit_test(most_mutants_are_simpler_and_none_is_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
