/* Which time counts against a run's limit, and what is kept of a flood. */
#include "base/file.h"
#include "crash/lines.h"
#include "run/run_limits.h"
#include "support/rig.h"
#include "target/activity.h"
#include "target/output.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* It sends itself `signal`, unless that is 0, and waits. */
static pid_t start_child(int signal)
{
    pid_t pid = fork();
    if (pid)
        return pid;
    if (signal)
        kill(getpid(), signal);
    pause();
    _exit(0);
}

static void await(pid_t pid, int event)
{
    assert_int_equal(waitid(P_PID, pid, &(siginfo_t){0}, event | WNOWAIT), 0);
}

static void end_child(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

/* Limits whose time has just run out, and that were last checked `pause` seconds ago. */
static struct limits expired(double pause)
{
    struct limits limits = limits_begin(0, 1 << 20);
    limits.measured -= pause;
    return limits;
}

static void igors_own_suspension_does_not_count(void **state)
{
    struct limits limits = expired(3600);
    limits.deadline -= 3000;
    assert_int_equal(limits_check(&limits, 0), OUTCOME_PASSED);
    limits = expired(3600);
    limits.deadline -= 3600;
    assert_int_equal(limits_check(&limits, 0), OUTCOME_TIMEOUT);
}

static void a_target_that_was_stopped_is_suspended(void **state)
{
    pid_t pid = start_child(0);
    assert_false(activity_read(pid).is_suspended);
    kill(pid, SIGSTOP);
    await(pid, WSTOPPED);
    assert_true(activity_read(pid).is_suspended);
    struct limits limits = expired(0.04);
    double deadline = limits.deadline;
    limits_check(&limits, pid);
    assert_true(limits.deadline > deadline + 0.03);
    end_child(pid);
}

static void a_target_that_stops_itself_hangs(void **state)
{
    skip_without_ptrace();
    pid_t pid = start_child(SIGSTOP);
    await(pid, WSTOPPED);
    assert_false(activity_read(pid).is_suspended);
    end_child(pid);
}

static void a_target_that_has_ended_has_no_threads(void **state)
{
    pid_t pid = start_child(SIGKILL);
    await(pid, WEXITED);
    assert_int_equal(activity_read(pid).threads, 0);
    end_child(pid);
}

static void flood(int *ours, int theirs, const char *words, bytes_t *output)
{
    static const char noise[4096];
    assert_true(write(theirs, words, strlen(words)) > 0);
    for (int i = 0; i < 256; i++) {
        assert_int_equal(write(theirs, noise, sizeof noise), sizeof noise);
        output_read(ours, output);
    }
}

static void a_flood_keeps_the_start_of_the_last_report(void **state)
{
    AUTO_CLOSE int ours = -1, theirs = -1;
    AUTO_VEC bytes_t output = {0};
    assert_ok(output_open(&ours, &theirs));
    flood(&ours, theirs, "\npanic: first\n", &output);
    flood(&ours, theirs, "\n==1==ERROR: other\n", &output);
    flood(&ours, theirs, "\npanic: second\n", &output);
    assert_true(lines_mention(&output, "==1==ERROR: other\n"));
    assert_true(lines_mention(&output, "panic: second\n"));
    assert_false(lines_mention(&output, "first"));
    assert_true(output.count < 512 << 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(igors_own_suspension_does_not_count),
        cmocka_unit_test(a_target_that_was_stopped_is_suspended),
        cmocka_unit_test(a_target_that_stops_itself_hangs),
        cmocka_unit_test(a_target_that_has_ended_has_no_threads),
        cmocka_unit_test(a_flood_keeps_the_start_of_the_last_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
