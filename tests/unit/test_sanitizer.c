/* Reports in forms that the compiled targets do not print. */
#include "crash/sanitizer.h"
#include "support/testing.h"

#include <signal.h>

#define TEXT(literal) (&(bytes_t){(uint8_t *)(literal), sizeof(literal) - 1})

static void frames_are_cut_up(void **state)
{
    struct report_frame frame;
    assert_true(sanitizer_parse_frame(
        (char[]){"  #1 0x55 in f(int) (/a (2)/c++.so+0x1d4) (BuildId: 0a)"}, &frame));
    assert_string_equal(frame.module, "/a (2)/c++.so");
    assert_int_equal(frame.offset, 0x1d4);

    assert_true(sanitizer_parse_frame((char[]){"#0 0x7f (lib/a.so+0x10)"}, &frame));
    assert_string_equal(frame.module, "lib/a.so");

    assert_true(
        sanitizer_parse_frame((char[]){"#12 0x55 in a::f(int, char) /my src/a.cc:12:3"}, &frame));
    assert_string_equal(frame.function, "a::f(int, char)");
    assert_string_equal(frame.file, "/my src/a.cc");
    assert_true(!frame.module && frame.line == 12 && frame.column == 3);

    assert_false(sanitizer_parse_frame((char[]){"#include <a.h>"}, &frame));
}

static void a_symbolized_report_gives_its_first_stacks_own_frames(void **state)
{
    struct program *program = program_create("/dev/null");
    struct crash crash = {0};
    assert_true(sanitizer_parse(
        TEXT("noise\0\n"
             "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020 at pc 0x1\n"
             "READ of size 4 at 0x6020 thread T0\n"
             "    #0 0x1 in __asan_memcpy /llvm/compiler-rt/lib/asan/a.cpp:22:3\n"
             "    #1 0x2 in free_node /src/tree.c:40:5\n"
             "    #2 0x3 in __libc_start_main csu/../csu/libc-start.c:360:3\n"
             "\n"
             "freed by thread T0 here:\n"
             "    #0 0x4 in drop /src/tree.c:9:1\n"),
        program, &crash));
    assert_string_equal(crash.kind, "heap-use-after-free");
    assert_true(crash.access == ACCESS_READ && crash.size == 4 && crash.address == 0x6020);
    assert_int_equal(crash.frame_count, 1);
    assert_string_equal(program_own_frame(program, crash.frames[0])->function, "free_node");
    program_destroy(program);
}

static void the_last_report_counts(void **state)
{
    struct crash crash = {0};
    assert_true(sanitizer_parse(TEXT("a.c:1:2: runtime error: shift exponent 40 is too large\n"
                                     "==7==ERROR: AddressSanitizer: FPE on unknown address 0x55\n"),
                                NULL, &crash));
    assert_string_equal(crash.kind, KIND_DIVISION);
    assert_int_equal(crash.signal, SIGFPE);
}

static void libfuzzers_own_verdicts_are_read(void **state)
{
    struct crash crash = {0};
    assert_true(sanitizer_parse(
        TEXT("==7== ERROR: libFuzzer: out-of-memory (malloc(4294967296))\n"), NULL, &crash));
    assert_int_equal(crash_outcome(&crash), OUTCOME_OOM);
    assert_true(
        sanitizer_parse(TEXT("==7== ERROR: libFuzzer: fuzz target exited\n"), NULL, &crash));
    assert_string_equal(crash.kind, KIND_EXIT);
}

static void other_errors_are_no_reports(void **state)
{
    struct crash crash = {0};
    assert_false(sanitizer_parse(TEXT(""), NULL, &crash));
    assert_false(sanitizer_parse(TEXT("ERROR: 1 ==ERROR"), NULL, &crash));
    assert_false(sanitizer_parse(TEXT("==7==ERROR: Parser: bad header\n"), NULL, &crash));
    assert_false(sanitizer_parse(TEXT("a.lua:3: runtime error: nil value\n"), NULL, &crash));
}

static void only_an_abort_is_explained(void **state)
{
    const bytes_t *text =
        TEXT("thread 'main' panicked at src/main.rs:4:5:\nno such key\nnote: run with\n");
    struct crash crash = {.kind = KIND_SEGV};
    sanitizer_explain_abort(text, &crash);
    assert_string_equal(crash.kind, KIND_SEGV);
    crash_set_kind(&crash, KIND_ABORT);
    sanitizer_explain_abort(text, &crash);
    assert_string_equal(crash.kind, "rust-panic");
    assert_string_equal(crash.message, "no such key");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_cut_up),
        cmocka_unit_test(a_symbolized_report_gives_its_first_stacks_own_frames),
        cmocka_unit_test(the_last_report_counts),
        cmocka_unit_test(libfuzzers_own_verdicts_are_read),
        cmocka_unit_test(other_errors_are_no_reports),
        cmocka_unit_test(only_an_abort_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
