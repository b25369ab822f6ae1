/* How the input reaches the target, and what igor knows of the build that it reaches. */
#include "run/judge.h"
#include "support/compile.h"
#include "support/rig.h"

#define BUGS " -g -O1 -w bugs.c -o \"$OUT\""
#define ASAN (SANITIZER_ADDRESS | SANITIZER_LEAK)

static void the_suffix_changes_between_runs(void **state)
{
    rig_start(&(struct rig_spec){"gcc -g -w names.c -o \"$OUT\""});
    assert_null(rig.target->untraced_reason);
    const char *const suffixes[][2] = {
        {".png", "[input.png]"}, {".tar.gz", "[input.tar.gz]"}, {NULL, "[input]"},
        {".c", "[input.c]"},     {"/../x", "[input]"},
    };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        for (enum run_mode mode = RUN_TRACED; mode <= RUN_PLAIN; mode += RUN_PLAIN) {
            rig.suffix = suffixes[i][0];
            const struct run *run = rig_expect_outcome(mode, "text", OUTCOME_PASSED);
            assert_true(run->took_input && run_printed(run, suffixes[i][1]));
        }
}

static void the_builds_sanitizers_are_known(void **state)
{
    const struct {
        const char *command;
        unsigned sanitizers;
    } builds[] = {
        {"gcc main.c" BUGS, 0},
        {"clang -fsanitize=fuzzer fuzzer.c" BUGS, 0},
        {"clang main.c -fsanitize=address" BUGS, ASAN},
        {"clang main.c -fsanitize=address,undefined" BUGS, ASAN | SANITIZER_UNDEFINED},
        {"clang main.c -s -fsanitize=address" BUGS, ASAN},
        {"clang main.c -s -fsanitize=undefined" BUGS, SANITIZER_UNDEFINED},
        {"clang main.c -fsanitize=memory" BUGS, SANITIZER_MEMORY},
        {"clang main.c -fsanitize=leak" BUGS, SANITIZER_LEAK},
        {"gcc main.c -fsanitize=address,undefined" BUGS, ASAN | SANITIZER_UNDEFINED},
        {"gcc main.c -fsanitize=leak" BUGS, SANITIZER_LEAK},
        {"gcc main.c -fsanitize=thread" BUGS, SANITIZER_THREAD},
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        rig_start(&(struct rig_spec){builds[i].command});
        if (rig.target->sanitizers != builds[i].sanitizers)
            fail_msg("%s has %#x", builds[i].command, rig.target->sanitizers);
    }
}

static void a_crash_names_the_sanitizer_that_it_needs(void **state)
{
    rig_start(&(struct rig_spec){"clang main.c -fsanitize=address,undefined" BUGS});
    for (enum run_mode mode = RUN_TRACED; mode <= RUN_PLAIN; mode += RUN_PLAIN) {
        assert_int_equal(rig_run(mode, "free_node")->crash.sanitizer, SANITIZER_ADDRESS);
        assert_int_equal(rig_run(mode, "signed_overflow")->crash.sanitizer, SANITIZER_UNDEFINED);
        assert_int_equal(rig_expect_outcome(mode, "wild_write", OUTCOME_CRASH)->crash.sanitizer, 0);
    }
}

static void libfuzzers_flags_raise_only_default_limits(void **state)
{
    AUTO_FREE char *path = compile("clang -fsanitize=fuzzer fuzzer.c" BUGS);
    char *command[] = {path, "-timeout=25", "-rss_limit_mb=4000", NULL};
    for (int is_default = 0; is_default < 2; is_default++) {
        struct target_options options = {command,
                                         NULL,
                                         3,
                                         2048,
                                         .timeout_is_default = is_default,
                                         .memory_limit_is_default = is_default};
        struct target *target;
        assert_ok(target_create(&options, &target));
        assert_int_equal((int)target->options.timeout, is_default ? 25 : 3);
        assert_int_equal(target->options.memory_limit, is_default ? 4000 : 2048);
        target_destroy(target);
    }
}

static void a_target_that_ignores_its_input_is_quoted(void **state)
{
    rig_start(&(struct rig_spec){"gcc -g -w names.c -o \"$OUT\"", .on_stdin = true});
    AUTO(judgement_free) struct judgement judgement = {0};
    assert_ok(judge_input(rig.runner, &(bytes_t){(uint8_t *)"A", 1}, (struct judge_options){0},
                          &judgement));
    assert_int_equal(judgement.outcome, OUTCOME_ERROR);
    assert_true(judgement.ignored_input);
    assert_string_equal(judgement.problem, "the target ended (exit status 0) before it read its "
                                           "standard input: usage: names FILE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(the_suffix_changes_between_runs),
        rig_test(the_builds_sanitizers_are_known),
        rig_test(a_crash_names_the_sanitizer_that_it_needs),
        rig_test(libfuzzers_flags_raise_only_default_limits),
        rig_test(a_target_that_ignores_its_input_is_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
