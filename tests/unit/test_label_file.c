#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "inputs/label_file.h"
#include "inputs/path_label.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static struct error *parse(const char *text, struct label_file *ret)
{
    AUTO_FCLOSE FILE *in = fmemopen((char *)text, strlen(text), "r");
    return label_file_parse(in, "f", ret);
}

/* Takes the error. */
static void assert_error(struct error *error, const char *part)
{
    assert_non_null(error);
    if (!strstr(error->message, part))
        fail_msg("got: %s", error->message);
    error_destroy(error);
}

static void assert_rejected(const char *text, const char *part)
{
    AUTO(label_file_free) struct label_file file = {0};
    assert_error(parse(text, &file), part);
}

static void assert_rows(const char *text, const char *expected)
{
    AUTO(label_file_free) struct label_file file = {0};
    assert_null(parse(text, &file));
    bytes_t rows = {0};
    vec_each (row, &file.rows)
        text_append(&rows, "[%s=%s]", row->name, row->label);
    AUTO_FREE char *actual = text_finish(&rows);
    assert_string_equal(actual, expected);
}

static void reads_tabs_and_commas(void **state)
{
    assert_rows("a,b\t1\n\nc\t2", "[a,b=1][c=2]");
    assert_rows("\xef\xbb\xbf\r\n a , 1 \r\n,\r\nb,2,\r\na,1\r\n", "[a=1][b=2]");
    assert_rows("a,1\rb,2\r", "[a=1][b=2]");
    assert_rows("\"a,\"\"b\"\"\nc\" ,\"1\"\n", "[a,\"b\"\nc=1]");
}

static void reads_semicolons(void **state)
{
    assert_rows("\xef\xbb\xbfName;Bug\r\na;1\r\n;\r\n\r\n\"b;c\";2,5\r\n", "[a=1][b;c=2,5]");
    assert_rows("id:000000,sig:06,+cov;B1", "[id:000000,sig:06,+cov=B1]");
    assert_rows("a;b,1\nc,2\n", "[a;b=1][c=2]");
    assert_rejected("a;1\nb;c;2\n", "put a name that holds a semicolon in double quotes");
}

static void afl_names_need_no_quotes(void **state)
{
    assert_rows("id:000000,sig:06,B1\nc/id:000001,sig:11,+cov,cwe:121\n",
                "[id:000000,sig:06=B1][c/id:000001,sig:11,+cov=cwe:121]");
}

static void tells_a_header_from_a_row(void **state)
{
    assert_rows("File name,Bug ID,Notes\na,1,x\n", "[a=1]");
    assert_rows("poc\troot_cause\na\t1\n", "[a=1]");
    assert_rows("crash,overflow\n", "[crash=overflow]");
    assert_rows("input1,bug1\n", "[input1=bug1]");
}

static void reads_back_any_name_that_igor_wrote(void **state)
{
    static const char awkward[] = "\t\n\r\\\", tnx1\x1b\x9b\xff";
    struct random random = {1};
    for (int round = 0; round < 500; round++) {
        char name[8] = {0};
        for (size_t i = 1 + random_below(&random, sizeof name - 1); i--;)
            name[i] = awkward[random_below(&random, strlen(awkward))];
        AUTO_FREE char *text = NULL;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        fputs("input\tgroup\toutcome\n", out);
        text_put_tsv(out, name);
        fputs("\t\tpassed\n", out);
        fclose(out);
        AUTO_FREE char *expected = xformat("[%s=]", name);
        assert_rows(text, expected);
    }
}

static void names_the_bad_line(void **state)
{
    assert_rejected("a,1\n\nb\n", "f:3: expected a name");
    assert_rejected("a 1\n", "f:1: expected a name");
    assert_rejected("\"a\nb\",1\n\"c,2\n", "f:3: a quote is never closed");
    assert_rejected("\"a\"b,1\n", "f:1: expected a comma");
    assert_rejected("a,1\nb,c,2\n", "f:2: 3 fields");
    assert_rejected("a,1\nb,1\na,2\n", "f:3: 'a' has the label '2' here, but '1' on line 1");
    assert_rejected("name,label\n", "names no inputs");
}

/* Leaves in `labels` the first letter of each partner's label, or '-'. */
static struct error *match(const char *text, const char *other_text, char *labels)
{
    AUTO(label_file_free) struct label_file file = {0}, other = {0};
    TRY(parse(text, &file));
    TRY(parse(other_text, &other));
    const struct label_row *partners[8];
    TRY(label_file_match(&file, &other, partners));
    for (size_t i = 0; i < file.rows.count; i++)
        labels[i] = *(partners[i] ? partners[i]->label : "-");
    return NULL;
}

static void matches_whole_names_before_last_components(void **state)
{
    char labels[8] = {0};
    assert_null(match("a/x,B\nb/x,B\ny,B\nz,B\n", "out/y,1\na/x,2\nc/w,3\nd/w,4\n", labels));
    assert_string_equal(labels, "2-1-");
    assert_error(match("x,B\n", "a/x,1\nb/x,2\n", labels), "'x' is ambiguous");
    assert_error(match("a/x,B\nb/x,C\n", "x,1\n", labels), "'x' is ambiguous");
}

static void finds_labels_in_paths(void **state)
{
    const strings_t paths = {(char *[]){"\xff/B12_B3"}, 1};
    AUTO(strings_free) strings_t labels = {0};
    assert_null(path_labels_find("B\\d+", &paths, &labels));
    assert_null(path_labels_find("_B(?P<bug>\\d)", &paths, &labels));
    assert_string_equal(labels.items[0], "B12");
    assert_string_equal(labels.items[1], "3");
    assert_error(path_labels_find("C\\d", &paths, &labels), "finds no label");
    assert_error(path_labels_find("(C)|B", &paths, &labels), "finds no label");
    assert_error(path_labels_find("(", &paths, &labels), "bad regular expression");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_tabs_and_commas),
        cmocka_unit_test(reads_semicolons),
        cmocka_unit_test(afl_names_need_no_quotes),
        cmocka_unit_test(tells_a_header_from_a_row),
        cmocka_unit_test(reads_back_any_name_that_igor_wrote),
        cmocka_unit_test(names_the_bad_line),
        cmocka_unit_test(matches_whole_names_before_last_components),
        cmocka_unit_test(finds_labels_in_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
