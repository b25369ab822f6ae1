/* A run in a resident is the same as a run in a fork, whatever the runs before it did. */
#include "base/text.h"
#include "support/rig.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#define LEFTOVERS " -g -O0 -w -D_GNU_SOURCE main.c leftovers.c -lm -o \"$OUT\""
#define ASAN "clang -fsanitize=address" LEFTOVERS
#define PLAIN "gcc" LEFTOVERS

enum { MOST_FORKS = 100 };

static const char *const undone[] = {"reads_into_globals", "globals",     "heap",   "mappings",
                                     "discards",           "descriptors", "signals"};
static const char *const lasting[] = {"leaves_a_thread", "leaves_a_child", "unmaps",
                                      "changes_directory", "closes_all"};

static void start(const struct rig_spec *spec)
{
    struct utsname system;
    uname(&system);
    if (strverscmp(system.release, "6.7") < 0)
        skip();
    rig_start(spec);
}

/* The caller frees it. */
static char *describe(const struct run *run)
{
    return xformat("%d %x %s, %lu blocks, graph %lx: %.*s", run->outcome, run->status,
                   run->crash.kind, run->length, graph_hash(&run->graph), (int)run->output.count,
                   run->output.items);
}

static const struct run *run_case(const char *input)
{
    return rig_request((struct run_request){.always_graph = true}, input);
}

static void ignore_blocks(void *context, const uint32_t *blocks, size_t count)
{
}

static char *describe_fork(const char *input)
{
    const struct run *run =
        rig_request((struct run_request){.always_graph = true, .sink = ignore_blocks}, input);
    assert_false((run->shortcut == SHORTCUT_RESTORE));
    return describe(run);
}

static void expect_run(const char *input, const char *expected, bool is_restored)
{
    const struct run *run = run_case(input);
    AUTO_FREE char *seen = describe(run);
    assert_string_equal(seen, expected);
    assert_int_equal((run->shortcut == SHORTCUT_RESTORE), is_restored);
    assert_true(run->took_input);
}

/* Runs enough that the resident has paid, so that the next one comes soon. */
static void await_resident(void)
{
    for (int runs = 0, restored = 0; restored < 10; runs++) {
        assert_in_range(runs, 0, MOST_FORKS);
        restored += run_case("nothing")->shortcut == SHORTCUT_RESTORE;
    }
}

static void check_case(const char *name, const char *fresh, bool is_restored)
{
    for (int crashes = 0; crashes < 2; crashes++) {
        AUTO_FREE char *input = xformat("%s%s", name, crashes ? "!" : "");
        AUTO_FREE char *forked = describe_fork(input);
        assert_int_equal(*forked - '0', crashes ? OUTCOME_CRASH : OUTCOME_PASSED);
        await_resident();
        expect_run(input, forked, is_restored);
        await_resident();
        expect_run("inspect", fresh, true);
    }
}

static void nothing_is_left_over(void **state)
{
    const struct rig_spec specs[] = {{ASAN}, {PLAIN}, {PLAIN, .on_stdin = true}};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        start(&specs[i]);
        AUTO_FREE char *fresh = describe_fork("inspect");
        assert_non_null(strstr(fresh, "reserve 1 0; others"));
        for (size_t j = 0; j < COUNT_OF(undone); j++)
            check_case(undone[j], fresh, true);
        check_case("unprotects", fresh, true);
        check_case("leaves_a_signal", fresh, true);
    }
}

static void what_cannot_be_undone_runs_in_a_fork(void **state)
{
    start(&(struct rig_spec){PLAIN});
    AUTO_FREE char *fresh = describe_fork("inspect");
    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        check_case(lasting[i], fresh, false);
}

static void one_resident_serves_runs_of_all_kinds(void **state)
{
    start(&(struct rig_spec){ASAN});
    AUTO_FREE char *fresh = describe_fork("inspect");
    await_resident();
    for (size_t i = 0; i < 200; i++) {
        assert_true(run_case(undone[i % COUNT_OF(undone)])->shortcut == SHORTCUT_RESTORE);
        /* Long enough for the pages of that run to be let go of, now and then. */
        for (size_t j = 0; j < (i % 67 ? 1 : 100); j++)
            expect_run("inspect", fresh, true);
    }
}

static void a_stopped_run_leaves_nothing(void **state)
{
    start(&(struct rig_spec){PLAIN});
    AUTO_FREE char *fresh = describe_fork("inspect");
    const struct run_request limited = {.block_limit = 100000};
    AUTO_FREE char *forked = describe(rig_request(limited, "loops"));
    await_resident();
    AUTO_FREE char *restored = describe(rig_request(limited, "loops"));
    assert_string_equal(restored, forked);
    expect_run("inspect", fresh, true);

    const struct run *run = rig_request((struct run_request){.timeout = 0.05}, "hangs");
    assert_true((run->shortcut == SHORTCUT_RESTORE) && run->outcome == OUTCOME_TIMEOUT);
    expect_run("inspect", fresh, false);
}

static void residents_that_do_not_pay_grow_rare(void **state)
{
    start(&(struct rig_spec){PLAIN});
    for (int i = 0; i < 50; i++)
        run_case("changes_directory");
    assert_false(run_case("nothing")->shortcut == SHORTCUT_RESTORE);
    assert_int_equal(runner_run_count(rig.runner), 51);
    await_resident();
}

static void only_igor_gets_more_descriptors(void **state)
{
    rig_start(&(struct rig_spec){PLAIN});
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(limit.rlim_cur, limit.rlim_max);
    assert_true(run_printed(rig_run(RUN_TRACED, "tells_file_limit"), "[500]"));
    assert_true(run_printed(rig_run(RUN_PLAIN, "tells_file_limit"), "[500]"));
}

int main(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){500, limit.rlim_max});
    const struct CMUnitTest tests[] = {
        rig_test(nothing_is_left_over),
        rig_test(what_cannot_be_undone_runs_in_a_fork),
        rig_test(one_resident_serves_runs_of_all_kinds),
        rig_test(a_stopped_run_leaves_nothing),
        rig_test(residents_that_do_not_pay_grow_rare),
        rig_test(only_igor_gets_more_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
