/* Each kind of build shows the same crash, both traced and plain. */
#include "base/file.h"
#include "base/text.h"
#include "support/compile.h"
#include "support/rig.h"

#include <unistd.h>

#define BUGS " -g -O1 -w bugs.c -o \"$OUT\""
#define ASAN " -fsanitize=address"
#define AFL "AFL_QUIET=1 AFL_USE_ASAN=1 afl-clang-fast"
#define LIBFUZZER "clang -fsanitize=address,fuzzer fuzzer.c"
#define STRIP \
    "; strip -o \"$DIR/bare\" \"$OUT\"; mv \"$OUT\" \"$OUT.full\"; mv \"$DIR/bare\" \"$OUT\""
#define LIBRARY " -g -O1 -w -shared -fPIC bugs.c -o \"$DIR/libbugs.so\"; "
#define SCRIPT(line) \
    "; mv \"$OUT\" \"$OUT.real\"; printf '#!/bin/sh\\n" line "\\n' >\"$OUT\"; chmod +x \"$OUT\""

enum { HAS_ASAN = 1, STRIPPED = 2, ON_STDIN = 4 };

static const struct build {
    const char *name, *command;
    unsigned traits;
    const char *untraced; /* part of the reason, or NULL */
    const char *launcher;
} builds[] = {
    {"clang ASan", "clang main.c" ASAN BUGS, HAS_ASAN},
    {"clang ASan on standard input", "clang main.c" ASAN BUGS, HAS_ASAN | ON_STDIN},
    {"clang ASan, not PIE", "clang -fno-pie -no-pie main.c" ASAN BUGS, HAS_ASAN},
    {"clang ASan, stripped", "clang main.c" ASAN BUGS STRIP, HAS_ASAN | STRIPPED},
    {"gcc ASan", "gcc main.c" ASAN BUGS, HAS_ASAN},
    {"gcc ASan, stripped", "gcc main.c" ASAN BUGS STRIP, HAS_ASAN | STRIPPED},
    {"gcc ASan, its runtime linked in", "gcc -static-libasan main.c" ASAN BUGS, HAS_ASAN},
    {"separate debug file",
     "clang main.c" ASAN BUGS "; objcopy --only-keep-debug \"$OUT\" \"$OUT.debug\"; "
     "objcopy --strip-all --add-gnu-debuglink=\"$OUT.debug\" \"$OUT\"",
     HAS_ASAN},
    {"AFL++", AFL " main.c" BUGS, HAS_ASAN},
    {"AFL++, deferred", AFL " -DDEFERRED main.c" BUGS, HAS_ASAN | ON_STDIN},
    {"AFL++, persistent", AFL " persistent.c" BUGS, HAS_ASAN | ON_STDIN},
    {"AFL++ with a libFuzzer entry", AFL " -fsanitize=fuzzer -DINITIALIZE fuzzer.c" BUGS, HAS_ASAN},
    {"libFuzzer", LIBFUZZER BUGS, HAS_ASAN | ON_STDIN},
    {"libFuzzer with an initializer", LIBFUZZER " -DINITIALIZE" BUGS, HAS_ASAN},
    {"libFuzzer, stripped", LIBFUZZER BUGS STRIP, HAS_ASAN | STRIPPED | ON_STDIN},
    {"libFuzzer with an initializer, stripped", LIBFUZZER " -DINITIALIZE" BUGS STRIP,
     HAS_ASAN | STRIPPED},
    {"libFuzzer with an initializer, stripped, not PIE",
     LIBFUZZER " -DINITIALIZE -fno-pie -no-pie" BUGS STRIP, HAS_ASAN | STRIPPED},
    {"libFuzzer without ASan", "clang -fsanitize=fuzzer fuzzer.c" BUGS},
    {"plain", "gcc main.c" BUGS},
    {"plain, not PIE, on standard input", "gcc -fno-pie -no-pie main.c" BUGS, ON_STDIN},
    {"plain, stripped", "gcc main.c" BUGS STRIP, STRIPPED},
    {"shared library",
     "clang" ASAN LIBRARY "clang -g main.c -L\"$DIR\" -lbugs -Wl,-rpath,'$ORIGIN' -o \"$OUT\"" ASAN,
     HAS_ASAN},
    {"static", "gcc -static main.c" BUGS, 0, "statically"},
    {"script", "clang main.c" ASAN BUGS SCRIPT("exec \"$0.real\" \"$@\""), HAS_ASAN, "script"},
    {"script that waits", "gcc main.c" BUGS SCRIPT("\"$0.real\"; exit $?"), ON_STDIN, "script"},
    {"script under a shell", "gcc main.c" BUGS SCRIPT("\"$0.real\"; exit $?"), ON_STDIN, "launcher",
     "sh"},
    {"under nice", "clang main.c" ASAN BUGS, HAS_ASAN, "launcher", "nice"},
};

/* A function without a symbol is named after its start, which the unstripped twin gives. */
static char *expected_name(const struct build *build, const char *function)
{
    if (!(build->traits & STRIPPED))
        return xstrdup(function);
    AUTO_FREE char *twin = xformat("%s.full", rig.path);
    struct image *image = NULL;
    assert_ok(image_open(twin, &image));
    char *name = xformat("target+%#lx", image_find_function(image, function));
    image_destroy(image);
    return name;
}

static void check_crash(const struct build *build, const char *input, const char *kind)
{
    AUTO_FREE char *function = expected_name(build, input);
    rig_expect_both(input, kind, function);
    const struct run *run = rig_run(RUN_TRACED, input);
    const struct source_frame *frame = program_own_frame(rig.target->program, run->crash.frames[0]);
    if (!(build->traits & STRIPPED)) {
        assert_string_equal(path_name(frame->file), "bugs.c");
        assert_string_equal(rig_function(&run->crash, 1), "run_input");
    }
    if (!build->untraced) {
        place_t last = program_block_place(rig.target->program, *vec_last(&run->tail));
        assert_string_equal(program_own_frame(rig.target->program, last)->function, function);
    }
}

static void the_build_shows_its_crashes(void **state)
{
    const struct build *build = *state;
    if (!(build->traits & HAS_ASAN))
        skip_without_ptrace();
    rig_start(&(struct rig_spec){build->command, build->launcher, build->traits & ON_STDIN});
    if (build->untraced)
        assert_non_null(strstr(rig.target->untraced_reason ?: "", build->untraced));
    else
        assert_string_equal(rig.target->untraced_reason ?: "", "");
    rig_expect_outcome(RUN_TRACED, "harmless", OUTCOME_PASSED);
    rig_expect_outcome(RUN_PLAIN, "harmless", OUTCOME_PASSED);
    check_crash(build, "null_read", KIND_NULL);
    check_crash(build, "assertion", "assertion-failure");
    if (build->traits & HAS_ASAN)
        check_crash(build, "memcpy_overflow", "heap-buffer-overflow");
}

static void check_plugin(const char *name)
{
    static const char build[] = "clang" ASAN LIBRARY "clang -g main.c loader.c -o \"$OUT\"" ASAN;
    AUTO_FREE char *folder = compile(build);
    *strrchr(folder, '/') = '\0';
    AUTO_FREE char *plugin = name ? xstrdup(name) : path_join(folder, "libbugs.so");
    assert_int_equal(chdir(folder), 0);
    setenv("PLUGIN", plugin, true);
    rig_start(&(struct rig_spec){build});
    rig_expect_both("heap_overflow", "heap-buffer-overflow", "heap_overflow");
    const struct run *run = rig_run(RUN_TRACED, "heap_overflow");
    uint64_t hash = crash_hash(&run->crash);
    assert_false(target_found_libraries(rig.target));
    target_note_libraries(rig.target, run->crash.frames, run->crash.frame_count);
    assert_true(target_found_libraries(rig.target));
    assert_int_equal(rig.target->libraries.count, 1);

    AUTO(strings_free) strings_t libraries = {0};
    vec_push(&libraries, xstrdup(rig.target->libraries.items[0]));
    rig_start(&(struct rig_spec){build, .libraries = &libraries});
    run = rig_run(RUN_TRACED, "heap_overflow");
    assert_int_equal(crash_hash(&run->crash), hash);
    place_t last = program_block_place(rig.target->program, *vec_last(&run->tail));
    assert_string_equal(program_own_frame(rig.target->program, last)->function, "heap_overflow");
    target_note_libraries(rig.target, run->crash.frames, run->crash.frame_count);
    assert_false(target_found_libraries(rig.target));
}

static void a_plugin_is_traced_once_a_crash_has_named_it(void **state)
{
    check_plugin(NULL);
}

static void a_plugin_may_have_a_relative_path(void **state)
{
    check_plugin("./libbugs.so");
}

static void a_missing_target_is_named(void **state)
{
    struct target *target;
    assert_fails_with(
        target_create(&(struct target_options){(char *[]){"./no-such", NULL}}, &target),
        "./no-such");
    assert_fails_with(target_create(&(struct target_options){(char *[]){"no-such", NULL}}, &target),
                      "PATH");
    assert_fails_with(
        target_create(&(struct target_options){(char *[]){TEST_TARGETS, NULL}}, &target),
        "not a file");
}

int main(void)
{
    struct CMUnitTest by_build[COUNT_OF(builds)];
    for (size_t i = 0; i < COUNT_OF(builds); i++)
        by_build[i] = rig_row_test(the_build_shows_its_crashes, &builds[i]);
    const struct CMUnitTest others[] = {
        rig_test(a_plugin_is_traced_once_a_crash_has_named_it),
        rig_test(a_plugin_may_have_a_relative_path),
        rig_test(a_missing_target_is_named),
    };
    return cmocka_run_group_tests(by_build, NULL, NULL) +
           cmocka_run_group_tests(others, NULL, NULL);
}
