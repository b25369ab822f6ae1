#include "inputs/findings.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_suffixes),
        cmocka_unit_test(test_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
