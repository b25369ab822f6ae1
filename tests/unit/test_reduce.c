/* The reducer's parts that run nothing: its queue, its edits and its pieces. */
#include "reduce/gallop.h"
#include "reduce/mutate.h"
#include "reduce/queue.h"
#include "reduce/syntax.h"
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
    assert_true(mutate_delete_with_offsets(&bytes, 16, 16, OFFSETS_ALIGNED));
    assert_int_equal(bytes.count, 48);
    assert_memory_equal(file, ((uint8_t[]){32, 0, 0, 0, 0, 0, 0, 40, 12}), 9);
    assert_int_equal(file[32], 'x');
}

static void offsets_need_not_be_aligned(void **state)
{
    uint8_t file[64] = {9, 9, 9, 0, 0, 0, 48, 9, [48] = 'x'};
    bytes_t bytes = {file, sizeof file};
    assert_false(mutate_delete_with_offsets(&bytes, 16, 4, OFFSETS_ALIGNED));
    assert_true(mutate_delete_with_offsets(&bytes, 16, 12, OFFSETS_BIG_ENDIAN));
    assert_int_equal(file[6], 36);
}

/* With a bar after each piece. */
static void assert_pieces(const char *text, enum grain grain, unsigned depth, const char *expected)
{
    AUTO_VEC ranges_t pieces = {0};
    AUTO_VEC bytes_t joined = {0};
    syntax_pieces(&(bytes_t){(uint8_t *)text, strlen(text)}, grain, depth, &pieces);
    vec_each (piece, &pieces) {
        vec_append(&joined, text + piece->start, piece->end - piece->start);
        vec_push(&joined, '|');
    }
    vec_push(&joined, 0);
    assert_string_equal((char *)joined.items, expected);
}

static void pieces_keep_brackets_whole(void **state)
{
    const char *script = "if (a, b) {\nf(\")\"); it's\n}\nx = y; z(\n";
    assert_pieces(script, GRAIN_STATEMENT, 0, "if (a, b) {\nf(\")\"); it's\n}\n|x = y; z(\n|");
    assert_pieces(script, GRAIN_CLAUSE, 1, "a, |b|f(\")\"); |it's|");
    assert_pieces("set a(1 2) [b c]", GRAIN_WORD, 0, "set |a(1 2) |[b c]|");
    assert_pieces("ab+f(1)", GRAIN_TOKEN, 0, "ab|+|f|(1)|");
}

static void elements_are_brackets(void **state)
{
    const char *markup = "<a x='>' y='2'><b/><br><c>1 < 2</c></a><d/>";
    assert_pieces(markup, GRAIN_STATEMENT, 0, "<a x='>' y='2'><b/><br><c>1 < 2</c></a>|<d/>|");
    assert_pieces(markup, GRAIN_STATEMENT, 1, "<b/>|<br>|<c>1 < 2</c>|");
    assert_pieces("<a x='>' y='2'/>", GRAIN_WORD, 1, " |x='>' |y='2'|");
}

static void any_text_has_pieces_in_order(void **state)
{
    static const char *const TOKENS[] = {"<a", "</a>", ">",  "/>", "(", ")", "{", "}",
                                         "\"", "'",    "\\", "\n", " ", ";", "b"};
    struct random random = {1};
    AUTO_VEC bytes_t text = {0};
    AUTO_VEC ranges_t pieces = {0};
    for (int round = 0; round < 5000; round++) {
        text.count = 0;
        for (size_t left = random_below(&random, 30); left; left--) {
            const char *token = TOKENS[random_below(&random, COUNT_OF(TOKENS))];
            vec_append(&text, token, strlen(token));
        }
        for (unsigned depth = 0; syntax_pieces(&text, round % 4, depth, &pieces); depth++) {
            size_t end = 0;
            vec_each (piece, &pieces) {
                assert_true(end <= piece->start && piece->start < piece->end);
                end = piece->end;
            }
            assert_true(end <= text.count);
        }
    }
}

static void a_deletion_mends_the_offsets_of_lines(void **state)
{
    char text[] = "index 0040 41 x40\nthis line can go away\nwanted\n";
    bytes_t bytes = {(uint8_t *)text, sizeof text};
    struct range cut = {18, 40};
    assert_int_equal(syntax_count_offsets(&bytes), 1);
    syntax_mend_offsets(&bytes, &cut, 1);
    mutate_delete_ranges(&bytes, &cut, 1);
    assert_string_equal(text, "index 0018 41 x40\nwanted\n");
}

struct row {
    size_t tries, left;
};

static enum cut_result cut_all_but_two(void *context, const struct range *pieces, size_t count)
{
    struct row *row = context;
    row->tries++;
    for (size_t i = 0; i < count; i++)
        if (pieces[i].start == 123 || pieces[i].start == 7000)
            return CUT_FAILED;
    row->left -= count;
    return CUT_MADE;
}

static void two_pieces_among_thousands_take_few_tries(void **state)
{
    struct row row = {.left = 10000};
    AUTO_VEC ranges_t pieces = {0};
    for (size_t i = 0; i < row.left; i++)
        vec_push(&pieces, {i, i + 1});
    gallop(&pieces, SIZE_MAX, cut_all_but_two, &row);
    assert_int_equal(row.left, 2);
    assert_in_range(row.tries, 2, 70);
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
        cmocka_unit_test(offsets_need_not_be_aligned),
        cmocka_unit_test(pieces_keep_brackets_whole),
        cmocka_unit_test(elements_are_brackets),
        cmocka_unit_test(any_text_has_pieces_in_order),
        cmocka_unit_test(a_deletion_mends_the_offsets_of_lines),
        cmocka_unit_test(two_pieces_among_thousands_take_few_tries),
        cmocka_unit_test(most_mutants_are_simpler_and_none_is_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
