/* What igor itself runs under: the user's variables, sudden death, and a container's limits. */
#include "base/file.h"
#include "support/compile.h"
#include "support/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BUGS " -g -O1 -w bugs.c -o \"$OUT\""
#define ASAN_BUGS "clang main.c -fsanitize=address" BUGS
#define HABITS "gcc -g -O0 -w main.c habits.c -o \"$OUT\""

static int forget_variables(void **state)
{
    const char *const names[] = {"ASAN_OPTIONS", "UBSAN_OPTIONS", "LD_PRELOAD", "TMPDIR"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
    return rig_stop(state);
}

static void the_users_options_apply(void **state)
{
    rig_start(&(struct rig_spec){ASAN_BUGS});
    uint64_t identity = rig.target->identity;
    setenv("ASAN_OPTIONS", "allocator_may_return_null=1", true);
    rig_start(&(struct rig_spec){ASAN_BUGS});
    rig_expect_outcome(RUN_TRACED, "huge_allocation", OUTCOME_PASSED);
    rig_expect_outcome(RUN_PLAIN, "huge_allocation", OUTCOME_PASSED);
    assert_int_not_equal(rig.target->identity, identity);
    AUTO_FREE char *command = target_shell_command(rig.target, "input");
    assert_non_null(strstr(command, "ASAN_OPTIONS=allocator_may_return_null=1 "));
}

static void the_users_options_override_afls(void **state)
{
    struct rig_spec spec = {"AFL_QUIET=1 AFL_USE_ASAN=1 afl-clang-fast main.c" BUGS};
    rig_start(&spec);
    rig_expect_outcome(RUN_TRACED, "huge_allocation", OUTCOME_PASSED);
    setenv("ASAN_OPTIONS", "allocator_may_return_null=0", true);
    rig_start(&spec);
    rig_expect_both("huge_allocation", KIND_OOM, "huge_allocation");
}

static void the_users_options_cannot_hide_a_report(void **state)
{
    const char *options = "log_path=/dev/null:exitcode=0:symbolize=1:color=always:handle_segv=2:"
                          "print_summary=0:abort_on_error=1:stack_trace_format=%f";
    setenv("ASAN_OPTIONS", options, true);
    setenv("UBSAN_OPTIONS", options, true);
    rig_start(&(struct rig_spec){"clang main.c -fsanitize=address,undefined" BUGS});
    rig_expect_both("free_node", "double-free", "free_node");
    rig_expect_both("wild_write", KIND_SEGV, "wild_write");
    rig_expect_both("signed_overflow", "signed-integer-overflow", "signed_overflow");
}

static void the_users_preload_stays_and_the_agent_hides(void **state)
{
    AUTO_FREE char *library = compile("gcc -shared -fPIC preload.c -o \"$OUT\"");
    AUTO_FREE char *expected = xformat("/%s] 42", path_name(library));
    rig_start(&(struct rig_spec){HABITS});
    assert_true(run_printed(rig_run(RUN_TRACED, "tells_preload"), "[] 4096"));
    setenv("LD_PRELOAD", library, true);
    rig_start(&(struct rig_spec){HABITS});
    assert_null(rig.target->untraced_reason);
    assert_true(run_printed(rig_run(RUN_TRACED, "tells_preload"), expected));
    assert_true(run_printed(rig_run(RUN_PLAIN, "tells_preload"), expected));
}

/* Returns only once every process that the victim started has ended. */
static void kill_during_run(enum run_mode mode, const char *marker)
{
    pid_t victim = fork();
    if (!victim) {
        rig_start(&(struct rig_spec){HABITS, .is_unconfined = true}); /* to reach the marker */
        rig_run(mode, "hangs_visibly");
        _exit(1);
    }
    AUTO_CLOSE int fifo = open(marker, O_RDONLY | O_CLOEXEC); /* waits for the target */
    assert_int_equal(kill(victim, SIGKILL), 0);
    assert_int_equal(read(fifo, &(char){0}, 1), 0);
    while (wait(NULL) > 0)
        ;
}

static void nothing_outlives_a_killed_igor(void **state)
{
    free(compile(HABITS));
    char folder[] = TEST_CACHE "/scratch-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO_FREE char *marker = path_join(folder, "marker");
    assert_int_equal(mkfifo(marker, 0600), 0);
    setenv("MARKER", marker, true);
    setenv("TMPDIR", folder, true);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    kill_during_run(RUN_TRACED, marker);
    kill_during_run(RUN_PLAIN, marker);
    unlink(marker);
    assert_int_equal(rmdir(folder), 0);
}

/* As Docker's default profile may. It holds for the rest of this process, and for its children. */
static int refuse_ptrace_and_personality(void **state)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){COUNT_OF(filter), filter});
}

static void a_sanitized_target_needs_neither(void **state)
{
    rig_start(&(struct rig_spec){ASAN_BUGS});
    assert_null(rig.target->untraced_reason);
    rig_expect_both("heap_overflow", "heap-buffer-overflow", "heap_overflow");
    rig_expect_both("null_read", KIND_NULL, "null_read");
}

static void a_plain_run_confirms_by_its_signal(void **state)
{
    const char *const builds[] = {"gcc main.c" BUGS, ASAN_BUGS};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        rig_start(&(struct rig_spec){builds[i]});
        struct crash traced = rig_expect(RUN_TRACED, "null_call", KIND_NULL, "null_call")->crash;
        const struct run *plain = rig_expect_outcome(RUN_PLAIN, "null_call", OUTCOME_CRASH);
        assert_int_equal(plain->crash.frame_count, 0);
        assert_true(crash_confirms(&plain->crash, &traced, rig.target->program));
        assert_false(
            crash_confirms(&rig_run(RUN_PLAIN, "divide")->crash, &traced, rig.target->program));
    }
}

static void a_static_target_is_known_by_its_signal(void **state)
{
    rig_start(&(struct rig_spec){"gcc -static main.c" BUGS});
    rig_expect(RUN_TRACED, "divide", KIND_DIVISION, "");
    rig_expect(RUN_TRACED, "assertion", "assertion-failure", "");
}

/* In a child, since this process's own leak check needs ptrace. */
static int run_confined_tests(void)
{
    const struct CMUnitTest confined[] = {
        rig_test(a_sanitized_target_needs_neither),
        rig_test(a_plain_run_confirms_by_its_signal),
        rig_test(a_static_target_is_known_by_its_signal),
    };
    int status = -1;
    fflush(NULL);
    pid_t pid = fork();
    if (!pid) {
        int failures = cmocka_run_group_tests(confined, refuse_ptrace_and_personality, NULL);
        fflush(NULL);
        _exit(failures);
    }
    waitpid(pid, &status, 0);
    return status != 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_users_options_apply, forget_variables),
        cmocka_unit_test_teardown(the_users_options_override_afls, forget_variables),
        cmocka_unit_test_teardown(the_users_options_cannot_hide_a_report, forget_variables),
        cmocka_unit_test_teardown(the_users_preload_stays_and_the_agent_hides, forget_variables),
        cmocka_unit_test_teardown(nothing_outlives_a_killed_igor, forget_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_confined_tests();
}
