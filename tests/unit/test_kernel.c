#include "base/random.h"
#include "graph/bits.h"
#include "graph/kernel.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { BLOCK_LIMIT = 12, WALK_LIMIT = 20 };

static u64s_t features_of(const uint32_t *blocks, size_t count)
{
    AUTO(graph_builder_free) struct graph_builder builder = {0};
    AUTO_VEC graph_t graph = {0};
    graph_builder_add(&builder, GRAPH_START, blocks, count);
    graph_builder_finish(&builder, &graph);
    u64s_t features = {0};
    kernel_features(&graph, &features);
    return features;
}

static void compares_nodes_and_successors(void **state)
{
    AUTO_VEC u64s_t a = features_of((uint32_t[]){1, 2, 3}, 3);
    AUTO_VEC u64s_t b = features_of((uint32_t[]){1, 2, 4}, 3);
    /* Of six features each, they share the nodes 1 and 2, and 1 with its successor. */
    assert_true(kernel_similarity(&a, &b) == 0.5);
}

static void ignores_how_often_a_loop_ran(void **state)
{
    AUTO_VEC u64s_t a = features_of((uint32_t[]){1, 2, 2, 3}, 4);
    AUTO_VEC u64s_t b = features_of((uint32_t[]){1, 2, 2, 2, 2, 3}, 6);
    assert_true(kernel_similarity(&a, &b) == 1);
}

static void an_empty_graph_is_only_like_another(void **state)
{
    AUTO_VEC u64s_t empty = features_of(NULL, 0);
    AUTO_VEC u64s_t single = features_of((uint32_t[]){UINT32_MAX}, 1);
    assert_int_equal(single.count, 2);
    assert_true(kernel_similarity(&empty, &empty) == 1);
    assert_true(kernel_similarity(&empty, &single) == 0);
}

/* Leaves a mask of each block's successors. Bit 0 says that the block ran. */
static u64s_t walk_at_random(struct random *random, unsigned *masks)
{
    uint32_t blocks[WALK_LIMIT];
    size_t count = 1 + random_below(random, WALK_LIMIT);
    for (size_t i = 0; i < count; i++) {
        blocks[i] = 1 + random_below(random, BLOCK_LIMIT - 1);
        masks[blocks[i]] |= 1;
        if (i)
            masks[blocks[i - 1]] |= 1U << blocks[i];
    }
    return features_of(blocks, count);
}

static void random_walks_follow_the_definition(void **state)
{
    struct random random = {1};
    for (int round = 0; round < 500; round++) {
        unsigned x[BLOCK_LIMIT] = {0}, y[BLOCK_LIMIT] = {0};
        AUTO_VEC u64s_t a = walk_at_random(&random, x), b = walk_at_random(&random, y);
        size_t nodes = 0, common = 0;
        for (size_t block = 0; block < BLOCK_LIMIT; block++) {
            nodes += x[block] != 0;
            if (x[block] && y[block])
                common += 1 + (x[block] == y[block]);
        }
        assert_int_equal(a.count, 2 * nodes);
        assert_int_equal(set_count_common(&a, &b), common);
        for (size_t i = 1; i < a.count; i++)
            assert_true(a.items[i - 1] < a.items[i]);
    }
}

static void the_matrix_holds_every_similarity(void **state)
{
    enum { SET_LIMIT = 12 };
    struct random random = {2};
    for (size_t count = 0; count <= SET_LIMIT; count++) {
        u64s_t sets[SET_LIMIT] = {0};
        for (size_t i = 0; i < count; i++)
            for (uint64_t feature = 0; feature < 2000; feature++)
                if (feature < 50 || !random_below(&random, 3))
                    vec_push(&sets[i], feature);
        AUTO_FREE double *matrix = kernel_matrix(sets, count, 1 + count % 3);
        for (size_t i = 0; i < count * count; i++)
            assert_true(matrix[i] == kernel_similarity(&sets[i / count], &sets[i % count]));
        for (size_t i = 0; i < count; i++)
            vec_free(&sets[i]);
    }
}

static void every_instruction_set_counts_alike(void **state)
{
    enum { WORDS = 40 * BITS_WORD_MULTIPLE };
    struct random random = {3};
    uint64_t a[WORDS], b[WORDS];
    size_t expected = 0;
    for (size_t i = 0; i < WORDS; i++) {
        a[i] = i % 3 ? random_next(&random) : UINT64_MAX;
        b[i] = i % 2 ? random_next(&random) : UINT64_MAX;
        for (uint64_t both = a[i] & b[i]; both; both >>= 1)
            expected += both & 1;
    }
    for (enum bits_level level = BITS_PORTABLE; level <= bits_best_level(); level++)
        assert_int_equal(bits_counter_at(level)(a, b, WORDS), expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compares_nodes_and_successors),
        cmocka_unit_test(ignores_how_often_a_loop_ran),
        cmocka_unit_test(an_empty_graph_is_only_like_another),
        cmocka_unit_test(random_walks_follow_the_definition),
        cmocka_unit_test(the_matrix_holds_every_similarity),
        cmocka_unit_test(every_instruction_set_counts_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
