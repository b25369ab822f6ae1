/* What a stored result depends on. Each test works in a folder of its own. */
#include "base/file.h"
#include "base/text.h"
#include "support/compile.h"
#include "support/rig.h"
#include "target/identity.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DYNAMIC "gcc -g -w uses_files.c -o \"$OUT\""
#define STATIC DYNAMIC " -static -DSTATIC"
#define LIBRARY(value) "echo 'int f() { return " #value "; }' | gcc -shared -xc - -o lib.so"
#define START(...) start((char *const[]){__VA_ARGS__, NULL})

static char *folder;

static void shell(const char *command)
{
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c): the test's own commands */
}

static void install(const char *build)
{
    AUTO_FREE char *path = compile(build), *command = xformat("cp '%s' t", path);
    shell(command);
}

static int enter_folder(void **state)
{
    folder = xstrdup(P_tmpdir "/igor-test-XXXXXX");
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    shell("mkdir -p work/sub");
    assert_int_equal(chdir("work"), 0);
    install(DYNAMIC);
    shell("echo 1 >conf; echo 1 >sub/conf; echo 'exec ./t \"$1\"' >script");
    return 0;
}

static int leave_folder(void **state)
{
    rig_stop(state);
    folder_remove(folder);
    free(folder);
    unsetenv("LD_LIBRARY_PATH");
    return chdir("/");
}

/* Returns the identity. `command` must last while the target is used. */
static uint64_t start(char *const *command)
{
    rig_stop(NULL);
    struct target_options options = {command, .timeout = 30, .memory_limit = RIG_MEMORY_LIMIT};
    assert_null(target_create(&options, &rig.target));
    rig.runner = runner_create(rig.target, 0);
    return rig.target->identity;
}

static void assert_changed(const char *name)
{
    struct error *error = target_check_unchanged(rig.target);
    assert_non_null(error);
    assert_non_null(strstr(error->message, name));
    error_destroy(error);
}

static const struct use {
    const char *name, *prepare, *input, *change;
} uses[] = {
    {"a file that is read", "", "r conf", "echo 2 >conf"},
    {"a file that may be written too", "", "u conf", "echo 2 >conf"},
    {"a file that goes", "", "r conf", "rm conf"},
    {"a file that appears", "", "r new", "echo 1 >new"},
    {"a file that is asked about", "", "s new", "echo 1 >new"},
    {"a link that is turned", "echo 2 >two; ln -s conf link", "r link", "ln -sf two link"},
    {"a name with odd bytes", "", "r a %0a\n\xff", "echo 1 >'a %0a\n\xff'"},
    {"a file read after chdir", "", "c conf", "echo 2 >sub/conf"},
    {"a file read with openat", "", "a conf", "echo 2 >sub/conf"},
    {"a program that is run", "cp /bin/true next", "x ./next", "cp /bin/false next"},
    {"a library loaded late", LIBRARY(1), "d ./lib.so", LIBRARY(2)},
};

static void check_use(const struct use *use, char *const *command, enum run_mode mode)
{
    shell(use->prepare);
    start(command);
    rig_run(mode, use->input);
    assert_false(used_files_has_unseen(rig.target->used_files));
    AUTO_FREE char *listing = target_used_files(rig.target);
    shell("touch -c conf sub/conf t; echo 1 >unrelated");
    assert_null(target_check_unchanged(rig.target));

    /* The listing must outlast a triage in which nothing runs. */
    start(command);
    assert_true(target_adopt_used_files(rig.target, listing));
    AUTO_FREE char *kept = target_used_files(rig.target);
    shell(use->change);
    assert_changed(folder);
    start(command);
    assert_false(target_adopt_used_files(rig.target, listing));
    assert_false(target_adopt_used_files(rig.target, kept));
}

static void a_traced_runs_files_count(void **state)
{
    check_use(*state, (char *const[]){"./t", "@@", NULL}, RUN_TRACED);
}

static void files_behind_a_wrapper_count(void **state)
{
    check_use(&uses[0], (char *const[]){"/bin/sh", "script", "@@", NULL}, RUN_PLAIN);
    check_use(&(struct use){NULL, "", "", "echo >>t"},
              (char *const[]){"/bin/sh", "script", "@@", NULL}, RUN_PLAIN);
}

static void a_static_programs_files_count(void **state)
{
    install(STATIC);
    check_use(&uses[0], (char *const[]){"./t", "@@", NULL}, RUN_PLAIN);
}

static void files_among_the_arguments_count(void **state)
{
    check_use(&(struct use){NULL, "", "", "echo 2 >conf"},
              (char *const[]){"./t", "--config=conf", "@@", NULL}, RUN_TRACED);
    uint64_t identity = START("/usr/bin/env", "./t", "@@");
    shell("echo >>t");
    assert_int_not_equal(START("/usr/bin/env", "./t", "@@"), identity);
}

static void the_names_in_a_listed_folder_count(void **state)
{
    START("./t", "@@");
    rig_run(RUN_TRACED, "l sub");
    rig_run(RUN_TRACED, "l .");
    AUTO_FREE char *listing = target_used_files(rig.target);
    shell("echo >log");
    assert_true(target_adopt_used_files(rig.target, listing));
    shell("echo >sub/plugin");
    assert_false(target_adopt_used_files(rig.target, listing));
}

static void what_the_runs_write_does_not_count(void **state)
{
    char *const command[] = {"./t", "conf", "@@", NULL};
    uint64_t identity = start(command);
    const char *const inputs[] = {"r conf",     "w conf",       "s log",      "w log",
                                  "w sub/made", "r /proc/stat", "r /etc/mtab"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        rig_run(RUN_TRACED, inputs[i]);
    assert_null(target_check_unchanged(rig.target));
    AUTO_FREE char *listing = target_used_files(rig.target);
    assert_null(strstr(listing, rig.target->janitor->scratch));
    assert_null(strstr(listing, "/proc/"));
    shell("test ! -e log && echo 2 | tee log >sub/made");
    assert_int_equal(start(command), identity);
    assert_true(target_adopt_used_files(rig.target, listing));
    /* The user's own was read, whatever a run then wrote over it. */
    shell("echo 2 >conf");
    start(command);
    assert_false(target_adopt_used_files(rig.target, listing));
}

static void a_variable_counts_only_if_it_may_be_read(void **state)
{
    static const struct {
        char *command[4];
        const char *input, *name;
        bool counts;
    } rows[] = {
        {{"./t", "@@"}, "v NAMED_BY_THE_INPUT", "NAMED_BY_THE_INPUT", true},
        {{"./t", "@@"}, "e", "FOUND_BY_WALKING", true},
        {{"/bin/sh", "variable-script", "@@"}, "e", "IN_A_SCRIPT", true},
        {{"./t", "@@"}, "v OTHER", "NUMBER_OF_THE_JOB", false},
        {{"/bin/sh", "script", "@@"}, "e", "NUMBER_OF_THE_JOB", false},
    };
    shell("echo 'exec ./t \"$1\" $IN_A_SCRIPT' >variable-script");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        start(rows[i].command);
        rig_run(RUN_TRACED, rows[i].input);
        AUTO_FREE char *listing = target_used_files(rig.target);
        setenv(rows[i].name, "1", true);
        start(rows[i].command);
        unsetenv(rows[i].name);
        assert_int_equal(target_adopt_used_files(rig.target, listing), !rows[i].counts);
    }
}

static void the_interpreter_counts(void **state)
{
    shell("cp /bin/sh shell; echo '#! ./shell -e' >run; chmod +x run");
    uint64_t identity = START("./run");
    shell("echo >>shell");
    assert_int_not_equal(START("./run"), identity);
}

static void libraries_count_by_content(void **state)
{
    shell(LIBRARY(1) "; echo 'int f(); int main() { return f(); }' |"
                     "gcc -xc - -xnone -L. -l:lib.so -Wl,-rpath,'$ORIGIN' -o t; cp -r . ../moved");
    uint64_t identity = START("./t");
    shell(LIBRARY(2));
    assert_int_not_equal(START("./t"), identity);
    assert_int_equal(START("../moved/t"), identity);
    setenv("LD_LIBRARY_PATH", "sub", true);
    assert_int_not_equal(START("../moved/t"), identity);
}

static void files_move_with_the_target(void **state)
{
    char *const command[] = {"./t", "@@", NULL};
    uint64_t identity = start(command);
    rig_run(RUN_TRACED, "r conf");
    AUTO_FREE char *listing = target_used_files(rig.target);
    shell("cp -r . ../other; echo 2 >../other/conf");
    START("../other/t", "@@");
    assert_false(target_adopt_used_files(rig.target, listing));
    shell("mv ../work ../moved");
    assert_int_equal(start(command), identity);
    assert_true(target_adopt_used_files(rig.target, listing));
}

static void a_swap_between_checks_is_noticed(void **state)
{
    START("./t", "@@");
    shell("mv t old; cp old t");
    assert_null(target_check_unchanged(rig.target));
    shell("rm t; cp /bin/true t");
    rig_run(RUN_PLAIN, "");
    shell("mv old t");
    assert_changed("work/t changed");
}

static void the_list_is_bounded(void **state)
{
    START("./t", "@@");
    rig_run(RUN_TRACED, "m");
    rig_run(RUN_TRACED, "r conf");
    AUTO_FREE char *listing = target_used_files(rig.target);
    assert_non_null(strstr(listing, "/missing-0\n"));
    assert_null(strstr(listing, "/missing-9999\n"));
    assert_non_null(strstr(listing, "/conf\n"));
}

static void a_damaged_listing_is_not_adopted(void **state)
{
    START("./t", "@@");
    const char *const listings[] = {"", "\n", "base", "base 0", "base 0 /\n", "base 0 /%"};
    for (size_t i = 0; i < COUNT_OF(listings); i++)
        assert_false(target_adopt_used_files(rig.target, listings[i]));
}

static void a_fixed_input_path_does_not_count(void **state)
{
    char *const command[] = {"./t", "current", NULL};
    struct target_options options = {command, .timeout = 30, .memory_limit = RIG_MEMORY_LIMIT,
                                     .input_file = "current"};
    assert_null(target_create(&options, &rig.target));
    rig.runner = runner_create(rig.target, 0);
    rig_run(RUN_TRACED, "r conf");
    rig_run(RUN_TRACED, "r sub/conf");
    assert_null(target_check_unchanged(rig.target));
    AUTO_FREE char *listing = target_used_files(rig.target);
    assert_non_null(strstr(listing, "/sub/conf\n"));
    assert_null(strstr(listing, "/current\n"));
}

/* The refusal lasts, so this test comes last. */
static void arguments_count_where_the_watch_is_forbidden(void **state)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter}),
        0);
    char *const command[] = {"/bin/sh", "script", "@@", NULL};
    start(command);
    assert_int_equal(rig_expect_outcome(RUN_PLAIN, "r conf", OUTCOME_PASSED)->status, 0);
    assert_true(used_files_has_unseen(rig.target->used_files));
    AUTO_FREE char *listing = target_used_files(rig.target);
    assert_false(target_adopt_used_files(rig.target, listing));
    shell("echo >>script");
    assert_changed("script");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(files_behind_a_wrapper_count),
        TEST(a_static_programs_files_count),
        TEST(files_among_the_arguments_count),
        TEST(the_names_in_a_listed_folder_count),
        TEST(what_the_runs_write_does_not_count),
        TEST(a_variable_counts_only_if_it_may_be_read),
        TEST(the_interpreter_counts),
        TEST(libraries_count_by_content),
        TEST(files_move_with_the_target),
        TEST(a_swap_between_checks_is_noticed),
        TEST(the_list_is_bounded),
        TEST(a_fixed_input_path_does_not_count),
        TEST(a_damaged_listing_is_not_adopted),
        TEST(arguments_count_where_the_watch_is_forbidden),
    };
    struct CMUnitTest rows[COUNT_OF(uses)];
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        rows[i] = (struct CMUnitTest){uses[i].name, a_traced_runs_files_count, enter_folder,
                                      leave_folder, (void *)&uses[i]};
    int failures = cmocka_run_group_tests(rows, NULL, NULL);
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
