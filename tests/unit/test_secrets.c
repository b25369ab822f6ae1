#include "base/secrets.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COMMAND(...) ((char *[]){__VA_ARGS__, NULL})

static int empty_environment(void **state)
{
    return clearenv() || setenv("TERM", "xterm-256color", 1);
}

static void assert_shown(char *const *command, const char *expected)
{
    AUTO_FREE char *shown = text_shell_command(command);
    assert_string_equal(shown, expected);
}

static void assert_masked(const char *text, const char *expected)
{
    AUTO(secrets_free) secrets_t secrets = {0};
    secrets_find(COMMAND("env", "PIN=42", "./t"), &secrets);
    AUTO_FREE char *copy = xstrdup(text);
    secrets_mask(&secrets, copy, strlen(copy));
    assert_string_equal(copy, expected);
}

static void hides_what_a_launcher_sets(void **state)
{
    assert_shown(COMMAND("env", "-i", "proxy=a b c d", "PIN=42", "./t", "42"),
                 "env -i proxy=\"${proxy:?}\" PIN=\"${PIN:?}\" ./t 42");
    assert_shown(COMMAND("qemu", "-EA=swordfish", "--setenv=B=hunter22"),
                 "qemu -EA=\"${A:?}\" --setenv=B=\"${B:?}\"");
    assert_shown(COMMAND("bwrap", "--setenv", "A", "swordfish"), "bwrap --setenv A \"${A:?}\"");
    assert_shown(COMMAND("env", "-SA=swordfish ./t"), "env -SA=\"${A:?}\"' ./t'");
}

static void hides_what_a_script_sets(void **state)
{
    assert_shown(COMMAND("sh", "-ec", "cd /;a=swordfish ./t"), "sh -ec 'cd /;a='\"${a:?}\"' ./t'");
    assert_shown(COMMAND("sh", "-c", "export A=\"one; two\"; ./t"),
                 "sh -c 'export A=\"'\"${A:?}\"'\"; ./t'");
    assert_shown(COMMAND("sh", "-c", "sh -c \"A=swordfish ./t\""),
                 "sh -c 'sh -c \"A='\"${A:?}\"' ./t\"'");
}

static void hides_a_variable_that_the_users_shell_expanded(void **state)
{
    setenv("DEPLOY", "made-up-7f3a91", 1);
    assert_shown(COMMAND("./t", "--as=made-up-7f3a91"), "./t --as=\"${DEPLOY:?}\"");
}

static void keeps_what_is_harmless(void **state)
{
    assert_shown(COMMAND("env", "ASAN_OPTIONS=detect_leaks=0", "N=1", "IN=@@", "D=/dev/null", "./t",
                         "mode=fastest", ""),
                 "env ASAN_OPTIONS=detect_leaks=0 N=1 IN=@@ D=/dev/null ./t mode=fastest ''");
    assert_shown(COMMAND("sh", "-c", "TOKEN=$OTHER ./t"), "sh -c 'TOKEN=$OTHER ./t'");
}

static void masks_whole_and_cut_values(void **state)
{
    setenv("DEPLOY", "made-up-7f3a91", 1);
    setenv("SSH_KEY", "first line\nsecond line", 1);
    assert_masked("<made-up-7f3a91> made-up-7", "<**************> *********");
    assert_masked("second line. 42 PIN=42", "***********. 42 PIN=**");
}

static void masks_no_common_word_and_no_path(void **state)
{
    static const char text[] = "unknown address (/dev/urandom+0x1) xterm-256color";
    setenv("SANITIZER", "address", 1);
    setenv("JOB", "dev/urandom", 1);
    assert_masked(text, text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(hides_what_a_launcher_sets, empty_environment),
        cmocka_unit_test_setup(hides_what_a_script_sets, empty_environment),
        cmocka_unit_test_setup(hides_a_variable_that_the_users_shell_expanded, empty_environment),
        cmocka_unit_test_setup(keeps_what_is_harmless, empty_environment),
        cmocka_unit_test_setup(masks_whole_and_cut_values, empty_environment),
        cmocka_unit_test_setup(masks_no_common_word_and_no_path, empty_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
