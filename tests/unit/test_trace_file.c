#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "graph/kernel.h"
#include "inputs/trace_file.h"
#include "inputs/trace_set.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

struct trace {
    struct trace_reader reader;
    graph_t graph;
    uint64_t last_address;
};

static void trace_free(struct trace *trace)
{
    trace_reader_free(&trace->reader);
    vec_free(&trace->graph);
}

static struct error *parse(const char *text, struct trace *trace)
{
    AUTO_FCLOSE FILE *in = fmemopen((char *)text, strlen(text), "r");
    return trace_file_parse(&trace->reader, in, "t", &trace->graph, &trace->last_address);
}

static void assert_rejected(const char *text, const char *message_start)
{
    AUTO(trace_free) struct trace trace = {0};
    struct error *error = parse(text, &trace);
    assert_non_null(error);
    if (!text_starts(error->message, message_start))
        fail_msg("got: %s", error->message);
    error_destroy(error);
}

static void accepts_every_spelling(void **state)
{
    AUTO(trace_free) struct trace trace = {0};
    assert_null(parse("\xef\xbb\xbf"
                      "0xab\r\n\r\n  0XAB\t\n0\n00000000000000000000Ab\nffffffffffffffff",
                      &trace));
    const uint64_t expected[] = {0xab, 0, UINT64_MAX};
    assert_int_equal(trace.reader.numbers.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(trace_reader_address(&trace.reader, i + 1), expected[i]);
    assert_int_equal(graph_edge_count(&trace.graph), 4);
    assert_int_equal(trace.last_address, UINT64_MAX);
}

static void names_the_bad_line(void **state)
{
    assert_rejected("1\n\nmain\n", "t:3: expected one hexadecimal block address, not 'main'");
    assert_rejected("1\n0x\n", "t:2:");
    assert_rejected("1 2\n", "t:1:");
    assert_rejected("-1", "t:1:");
    assert_rejected("1\n10000000000000000\n", "t:2:");
    assert_rejected(" \n\r\n", "t is empty");
    AUTO_FREE char *endless = xformat("1\n%0*d", 200000, 1);
    assert_rejected(endless, "t:2:");
}

static void long_traces_lose_no_line(void **state)
{
    enum { LINES = 50000, ADDRESSES = 300, STRIDE = 4096 };
    struct random random = {1};
    bytes_t buffer = {0};
    uint64_t address = 0, sum = 0;
    for (int i = 0; i < LINES; i++) {
        address = random_below(&random, ADDRESSES) * STRIDE;
        sum += address;
        text_append(&buffer, "%#lx%s", address, random_below(&random, 2) ? "\n" : "\r\n");
    }
    AUTO_FREE char *text = text_finish(&buffer);
    AUTO(trace_free) struct trace trace = {0};
    assert_null(parse(text, &trace));
    assert_int_equal(trace.last_address, address);
    assert_int_equal(trace.reader.numbers.count, ADDRESSES);
    assert_int_equal(graph_edge_count(&trace.graph), trace.graph.count - 1);
    vec_each (edge, &trace.graph)
        sum -= edge->hits * trace_reader_address(&trace.reader, edge_to(edge));
    assert_int_equal(sum, 0);
    AUTO_FREE char *spoiled = xformat("%s?", text);
    assert_rejected(spoiled, "t:50001:");
}

static void write_text(const char *path, const char *text)
{
    assert_null(file_write(path, text, strlen(text)));
}

static void a_set_survives_loops_and_pipes(void **state)
{
    char folder[] = "/tmp/igor-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_false(chdir(folder) || mkdir("a", 0700) || symlink("..", "a/loop") || mkfifo("p", 0600));
    write_text("z", "1\n100000001\n1\n");
    write_text("a/y", "100000001\n1\n100000001\n");
    AUTO(trace_set_free) struct trace_set set = {0};
    assert_null(trace_set_find(&set, (char *[]){"./z", "."}, 2));
    assert_null(trace_set_load(&set, 2));
    folder_remove(folder);
    assert_int_equal(set.paths.count, 2);
    assert_string_equal(set.paths.items[0], "./a/y");
    assert_int_equal(set.last_addresses[0], 0x100000001);
    assert_int_equal(set.features[0].count, 4);
    assert_true(kernel_similarity(&set.features[0], &set.features[1]) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_every_spelling),
        cmocka_unit_test(names_the_bad_line),
        cmocka_unit_test(long_traces_lose_no_line),
        cmocka_unit_test(a_set_survives_loops_and_pipes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
