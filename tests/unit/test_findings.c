#include "inputs/findings.h"
#include "inputs/saved.h"
#include "support/testing.h"

#define HONGGFUZZ "SIGSEGV.PC.555.STACK.1a.CODE.1.ADDR.0.INSTR."

static void test_suffixes(void **state)
{
    static const char *const cases[][2] = {
        {"in/a.pic", ".pic"},
        {"a.b.7z", ".7z"},
        {"a.c++", ".c++"},
        {"a.tar.gz", ".tar.gz"},
        {"a.1.gz", ".gz"},
        {"a.fuzz", ".fuzz"},
        {"in.d/crash-1a", ""},
        {"in/.hidden", ""},
        {"a.", ""},
        {"crash.17", ""},
        {"a.b c", ""},
        {"a.$(b)", ""},
        {"a.\xe9", ""},
        {"a.da39a3ee5e6b4b0d3255", ""},
        {"id:000001,sig:11,src:0,op:havoc", ""},
        {"id:000001,sig:11,sync:node.lan,src:000004", ""},
        {"id:000001,sig:11,src:0,op:havoc,rep:2.png", ".png"},
        {HONGGFUZZ "mov.fuzz", ""},
        {HONGGFUZZ "mov____(%rax),%eax.2026-01-02.03:04:05.77.fuzz", ""},
        {HONGGFUZZ "mov.png", ".png"},
        {HONGGFUZZ "mov.gz", ".gz"},
        {"6f.00000004.honggfuzz.cov", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(findings_suffix(cases[i][0]), cases[i][1]);
}

static void test_records(void **state)
{
    assert_true(findings_is_record("crashes/RECORD:000000,cnt:000012"));
    assert_true(findings_is_record("RECORD:000001,cnt:000000.png"));
    assert_false(findings_is_record("RECORD:000000,cnt:000012/id:000000"));
    assert_false(findings_is_record("RECORD.txt"));
}

static void test_what_a_name_says(void **state)
{
    static const struct {
        const char *path;
        bool is_finding, is_crash;
    } cases[] = {
        {"out/crashes/a", true, true},
        {"out/crashes.2026-01-02-03:04:05/a", true, true},
        {"id:000001,sig:11,src:0", true, true},
        {"out/hangs/id:000001,src:0", true, false},
        {"crash-1a", true, true},
        {"png-leak-1a", true, true},
        {"crashes/timeout-1a", true, false},
        {"crashes/oom-1a", true, false},
        {HONGGFUZZ "mov.fuzz", true, true},
        {"crashes/SIGVTALRM.PC.0.STACK.0.fuzz", true, false},
        {"solutions/7a", true, false},
        {"solutions/exam.txt", false, false},
        {"project/crash-handler.c", false, true},
        {"My Crashers/a", false, true},
        {"crashes/project/deploy.conf", false, false},
        {"room-1a", false, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(saved_as_finding(cases[i].path), cases[i].is_finding);
        assert_int_equal(saved_as_crash(cases[i].path), cases[i].is_crash);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_suffixes),
        cmocka_unit_test(test_records),
        cmocka_unit_test(test_what_a_name_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
