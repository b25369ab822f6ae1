/* Each kind of failure gets its name and its first own frame, both traced and plain. */
#include "support/rig.h"

#define BUGS " -g -O1 -w bugs.c -o \"$OUT\""
#define CLANG_ASAN "clang main.c -fsanitize=address" BUGS
#define GCC_ASAN "gcc main.c -fsanitize=address" BUGS
#define PLAIN "gcc main.c" BUGS
#define CPP_BUGS " -g -O1 main.c bugs.cc -lstdc++ -o \"$OUT\""

/* Lists of these end with an empty one. */
struct failure {
    const char *input, *kind;
    const char *function; /* NULL if it is named like the input */
};

static const struct failure memory_errors[] = {
    {"heap_overflow", "heap-buffer-overflow"},
    {"memcpy_overflow", "heap-buffer-overflow"},
    {"stack_buffer_overflow", "stack-buffer-overflow"},
    {"smash_stack", "stack-buffer-overflow"},
    {"global_overflow", "global-buffer-overflow"},
    {"use_after_free", "heap-use-after-free"},
    {"free_node", "double-free"},
    {"bad_free", "bad-free"},
    {"huge_allocation", KIND_OOM},
    {0},
};

static const struct failure signals[] = {
    {"null_read", KIND_NULL},
    {"thread_null_read", KIND_NULL, "null_read"},
    {"wild_write", KIND_SEGV},
    {"noncanonical_read", KIND_SEGV},
    {"divide", KIND_DIVISION},
    {"bus_error", "bus-error"},
    {"illegal", "illegal-instruction"},
    {"breakpoint", "trap"},
    {"aborts", KIND_ABORT},
    {"assertion", "assertion-failure"},
    {0},
};

static const struct failure wild_calls[] = {
    {"null_call", KIND_NULL}, {"wild_call", KIND_SEGV}, {"noncanonical_call", KIND_SEGV}, {0}};

static const struct failure libc_errors[] = {{"free_node", "double-free"},
                                             {"bad_free", "bad-free"},
                                             {"smash_stack", "stack-buffer-overflow"},
                                             {0}};

static const struct failure smashed_return[] = {{"smash_stack", KIND_SEGV}, {0}};

static const struct failure undefined[] = {
    {"signed_overflow", "signed-integer-overflow"},
    {"shift", "invalid-shift-exponent"},
    {"divide", KIND_DIVISION},
    {"null_read", KIND_NULL},
    {0},
};

static const struct failure uninitialized[] = {
    {"uninitialized", "use-of-uninitialized-value"}, {"null_read", KIND_NULL}, {0}};

static const struct failure races[] = {
    {"race", "data-race"}, {"null_read", KIND_NULL}, {"assertion", "assertion-failure"}, {0}};

static const struct failure exceptions[] = {
    {"uncaught", "uncaught-exception"}, {"out_of_range", "uncaught-exception"}, {0}};

static const struct failure inlined[] = {
    {"inlined_overflow", "heap-buffer-overflow", "shapes::Box<int>::put"}, {0}};

static const struct failure panics[] = {
    {"index", "rust-panic", "bugs::index"}, {"unwrap", "rust-panic", "bugs::unwrap"}, {0}};

static const struct suite {
    const char *name, *build;
    const struct failure *failures;
} suites[] = {
    {"memory errors, clang ASan", CLANG_ASAN, memory_errors},
    {"memory errors, gcc ASan", GCC_ASAN, memory_errors},
    {"signals, clang ASan", CLANG_ASAN, signals},
    {"signals, gcc ASan", GCC_ASAN, signals},
    {"signals, plain", PLAIN, signals},
    {"wild calls, clang ASan", CLANG_ASAN, wild_calls},
    {"wild calls, gcc ASan", GCC_ASAN, wild_calls},
    {"wild calls, plain", PLAIN, wild_calls},
    {"libc's own checks, plain", "gcc main.c -fstack-protector-all" BUGS, libc_errors},
    {"a smashed return address, plain", "gcc main.c -fno-stack-protector -U_FORTIFY_SOURCE" BUGS,
     smashed_return},
    {"clang UBSan that would go on", "clang main.c -fsanitize=undefined" BUGS, undefined},
    {"clang UBSan that stops", "clang main.c -fsanitize=undefined -fno-sanitize-recover=all" BUGS,
     undefined},
    {"clang UBSan with ASan", "clang main.c -fsanitize=address,undefined" BUGS, undefined},
    {"gcc UBSan that would go on", "gcc main.c -fsanitize=undefined" BUGS, undefined},
    {"gcc UBSan with ASan", "gcc main.c -fsanitize=address,undefined" BUGS, undefined},
    {"MSan", "clang main.c -fsanitize=memory" BUGS, uninitialized},
    {"clang TSan", "clang main.c -fsanitize=thread" BUGS, races},
    {"gcc TSan", "gcc main.c -fsanitize=thread" BUGS, races},
    {"exceptions, clang ASan", "clang -fsanitize=address" CPP_BUGS, exceptions},
    {"exceptions, plain", "gcc" CPP_BUGS, exceptions},
    {"inlined C++, clang ASan", "clang -fsanitize=address" CPP_BUGS, inlined},
    {"Rust, plain", "rustc -g -C panic=abort bugs.rs -o \"$OUT\"", panics},
};

static void start(const char *build)
{
    if (!strstr(build, "-fsanitize"))
        skip_without_ptrace(); /* the only source of a plain run's stack */
    rig_start(&(struct rig_spec){build, .on_stdin = true});
    assert_string_equal(rig.target->untraced_reason ?: "", "");
}

static void failures_are_named(void **state)
{
    const struct suite *suite = *state;
    if (suite->failures == wild_calls)
        skip_without_ptrace();
    start(suite->build);
    rig_expect_outcome(RUN_TRACED, "caught", OUTCOME_PASSED);
    for (const struct failure *failure = suite->failures; failure->input; failure++)
        rig_expect_both(failure->input, failure->kind, failure->function ?: failure->input);
}

static void accesses_have_a_direction_and_a_size(void **state)
{
    start(CLANG_ASAN);
    for (enum run_mode mode = RUN_TRACED; mode <= RUN_PLAIN; mode += RUN_PLAIN) {
        const struct crash *crash = &rig_run(mode, "heap_overflow")->crash;
        assert_true(crash->access == ACCESS_WRITE && crash->size == 1);
        crash = &rig_run(mode, "memcpy_overflow")->crash;
        assert_true(crash->access == ACCESS_READ && crash->size == 8);
        crash = &rig_run(mode, "wild_write")->crash;
        assert_true(crash->access == ACCESS_WRITE && crash->address == 0x12345678);
        assert_non_null(strstr(rig_run(mode, "assertion")->crash.message, "eight < zero"));
    }
}

static void a_wild_call_keeps_its_callers(void **state)
{
    start(PLAIN);
    for (const struct failure *call = wild_calls; call->input; call++) {
        assert_string_equal(rig_function(&rig_run(RUN_TRACED, call->input)->crash, 1), "run_input");
        assert_string_equal(rig_function(&rig_run(RUN_PLAIN, call->input)->crash, 1), "run_input");
    }
}

static void a_stack_overflow_is_known_by_its_cycle(void **state)
{
    const char *const builds[] = {CLANG_ASAN, GCC_ASAN, PLAIN};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        start(builds[i]);
        struct crash first = rig_expect(RUN_TRACED, "recursion", KIND_STACK_OVERFLOW, NULL)->crash;
        assert_int_equal(first.frame_count, 2);
        assert_non_null(strstr("ping pong", rig_function(&first, 0)));
        assert_non_null(strstr("ping pong", rig_function(&first, 1)));
        assert_int_equal(crash_hash(&rig_run(RUN_PLAIN, "recursion")->crash), crash_hash(&first));
        assert_int_equal(crash_hash(&rig_run(RUN_TRACED, "thread_recursion")->crash),
                         crash_hash(&first));
        assert_int_equal(crash_hash(&rig_run(RUN_PLAIN, "thread_recursion")->crash),
                         crash_hash(&first));
    }
}

static void leaks_show_only_when_asked_for(void **state)
{
    const char *const builds[] = {CLANG_ASAN, GCC_ASAN, "clang main.c -fsanitize=leak" BUGS,
                                  "clang -fsanitize=address,fuzzer fuzzer.c" BUGS};
    skip_without_ptrace(); /* LSan itself needs it */
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        start(builds[i]);
        assert_true(rig.target->can_find_leaks);
        rig_expect_outcome(RUN_TRACED, "leak", OUTCOME_PASSED);
        rig_expect_outcome(RUN_PLAIN, "leak", OUTCOME_PASSED);
        rig_expect_outcome(RUN_LEAKS, "harmless", OUTCOME_PASSED);
        assert_int_equal(rig_expect(RUN_LEAKS, "leak", KIND_LEAK, "leak")->outcome, OUTCOME_LEAK);
    }
}

int main(void)
{
    struct CMUnitTest by_suite[COUNT_OF(suites)];
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        by_suite[i] = rig_row_test(failures_are_named, &suites[i]);
    const struct CMUnitTest others[] = {
        rig_test(accesses_have_a_direction_and_a_size),
        rig_test(a_wild_call_keeps_its_callers),
        rig_test(a_stack_overflow_is_known_by_its_cycle),
        rig_test(leaks_show_only_when_asked_for),
    };
    return cmocka_run_group_tests(by_suite, NULL, NULL) +
           cmocka_run_group_tests(others, NULL, NULL);
}
