#include "base/file.h"
#include "base/text.h"
#include "report/json.h"
#include "report/markdown.h"
#include "support/testing.h"

#include <pty.h>
#include <unistd.h>

// clang-format off
#define FRAME(name, line) \
    "{'function':'" name "','file':'/src/a b.c','line':" #line ",'source':'  x = p[i];'}"

/* Single quotes stand for double ones. The first group has all that a format prints. */
static const char DOCUMENTS[] =
    "{'summary':{'command':'./t @@','directory':'/src','state':'final','notes':['a note'],"
    "  'side_findings':[{'kind':'abort','path':'side/1','frame':" FRAME("aside", 7) "}]},"
    " 'groups':["
    "  {'id':'bb22','title':'overflow in get','kind':'overflow','access':'read','size':2,"
    "   'signal':'SIGSEGV','message':'oops','severity':{'level':'medium','reason':'it reads'},"
    "   'outcome':'crash','input_count':2,'stack_count':1,'new':true,'found_after':65,'depth':2,"
    "   'state':'new',"
    "   'stack':[" FRAME("get", 12) "," FRAME("parse", 30) "],"
    "   'free_stack':[" FRAME("drop", 3) "],'allocation_stack':[" FRAME("make", 2) "],"
    "   'sites':[{'frame':" FRAME("get", 12) "},"
    "            {'kind':'segv','input_count':1,'frame':" FRAME("put", 20) "}],"
    "   'reproducer':{'path':'g/r','original':'g/o','report':'g/t','command':'./t out/g/r',"
    "     'confirmed':true,'size':64,'excerpts':[{'offset':16,'hex':'41001b42'}],"
    "     'deciding':[[17,2]]},"
    "   'suspects':[{'score':0.5,'reason':'only here','frame':" FRAME("parse", 29) "}],"
    "   'evidence':{'confidence':'high','reason':'one trail','shared':['one origin'],"
    "     'trail':[{'what':'loaded','frame':" FRAME("parse", 28) "}],"
    "     'related':[{'id':'aa11','similarity':0.8,'difference':'another caller'}]}},"
    "  {'id':'aa11','title':'overflow','kind':'overflow','outcome':'flaky','rate':0.4,"
    "   'input_count':1,'severity':{'level':'high'},'new':false,'state':'open','ignored':true,"
    "   'stack':[{'function':'0x40','file':null}],'reproducer':{'path':'g/s','confirmed':false}}]}";
// clang-format on

#define HOSTILE \
    "</script><b>@x ``` a|b [l](u) {0} \"\n# h\033[2J\x7f\xc2\x9b\xe2\x80\xae\xe2\x80\xac"

static void add_life(struct report *report)
{
    json_t *first = json_array_get(report->groups, 0), *gone = json_deep_copy(first);
    json_object_update_new(gone, json_pack("{ss ss}", "id", "ff33", "state", "fixed"));
    report->fixed = json_pack("[o]", gone);
    json_object_update_new(
        first, json_pack("{ss s[ss]}", "state", "regressed", "aliases", "cc44", "dd55"));
    json_object_set_new(json_array_get(report->groups, 1), "unverified", json_true());
    json_object_update_new(report->summary, json_pack("{si si si si}", "unseen", 1, "unrun", 2,
                                                      "regressed", 1, "fixed", 1));
}

static void add_row(struct report *report, const char *path, enum outcome outcome, const char *id)
{
    struct row row = {xstrdup(path), outcome == OUTCOME_ERROR ? xstrdup(path) : NULL,
                      .outcome = outcome, .rate = 0.4};
    snprintf(row.bug.text, sizeof row.bug.text, "%s", id);
    vec_push(&report->rows, row);
}

static struct report make_report(void)
{
    AUTO_FREE char *text = xstrdup(DOCUMENTS);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    AUTO_JSON json_t *documents = json_loads(text, 0, NULL);
    struct report report = {"out"};
    assert_int_equal(
        json_unpack(documents, "{sO sO}", "summary", &report.summary, "groups", &report.groups), 0);
    add_row(&report, "in/1", OUTCOME_CRASH, "bb22");
    add_row(&report, "in/2", OUTCOME_FLAKY, "aa11");
    add_row(&report, "in/3", OUTCOME_CRASH, "bb22");
    add_row(&report, "in/4", OUTCOME_TIMEOUT, "");
    return report;
}

/* Puts `replacement` in the place of every value of a type, at any depth. */
static void spoil(json_t *value, json_type type, json_t *replacement)
{
    const char *name;
    size_t index;
    json_t *child;
    json_object_foreach (value, name, child) {
        if (json_typeof(child) == type)
            json_object_set(value, name, replacement);
        else
            spoil(child, type, replacement);
    }
    json_array_foreach (value, index, child) {
        if (json_typeof(child) == type)
            json_array_set(value, index, replacement);
        else
            spoil(child, type, replacement);
    }
}

static struct report make_hostile_report(void)
{
    struct report report = make_report();
    AUTO_JSON json_t *hostile = json_string(HOSTILE);
    add_life(&report);
    spoil(report.fixed, JSON_STRING, hostile);
    spoil(report.summary, JSON_STRING, hostile);
    spoil(report.groups, JSON_STRING, hostile);
    report.folder = HOSTILE "\xff";
    add_row(&report, HOSTILE, OUTCOME_ERROR, "");
    add_row(&report, HOSTILE "\xff", OUTCOME_ERROR, "");
    return report;
}

static void show_first(FILE *out, const struct report *report)
{
    report_show(out, report, json_array_get(report->groups, 0));
}

static void show_first_json(FILE *out, const struct report *report)
{
    report_show_json(out, report, json_array_get(report->groups, 0));
}

static report_format *const FORMATS[] = {report_text, show_first,      report_markdown, report_html,
                                         report_json, show_first_json, report_sarif};

static char *render(report_format *format, const struct report *report)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    format(out, report);
    fclose(out);
    return text;
}

static json_t *render_json(report_format *format, const struct report *report)
{
    AUTO_FREE char *text = render(format, report);
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(value);
    return value;
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no '%s' in:\n%s", part, text);
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* `path` is like "runs/0/results"; `expected` is compact JSON with single quotes. */
static void assert_at(const json_t *value, const char *path, const char *expected)
{
    AUTO_FREE char *steps = xstrdup(path);
    for (char *rest = steps, *step; (step = strsep(&rest, "/"));)
        value = json_object_get(value, step) ?: json_array_get(value, strtoul(step, NULL, 10));
    assert_non_null(value);
    AUTO_FREE char *text =
        json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    assert_string_equal(text, expected);
}

static void test_table(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    AUTO_FREE char *text = render(report_text, &report);
    assert_has(text, "GROUP  INPUTS  KIND           WHERE                    REPRODUCER  STATUS\n"
                     "bb22        2  overflow read  get a b.c:12 from parse  out/g/r     new\n"
                     "aa11        1  overflow       0x40                     out/g/s     "
                     "open, flaky 40%, ignored, unconfirmed\n\n"
                     "2 groups from 3 of 4 inputs. The others: 1 timeout.\nNote: a note\n");
    assert_has(text, "  abort in aside a b.c:7  out/side/1\n");
    assert_has(text, "igor show -o out bb22\n");
}

static void test_fixed_bugs_follow_the_others(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    add_life(&report);
    AUTO_FREE char *text = render(report_text, &report);
    AUTO_FREE char *markdown = render(report_markdown, &report);
    assert_has(text, "out/g/r     regressed\n");
    assert_has(text, "open, unverified, flaky 40%, ignored, unconfirmed\n\nff33 ");
    assert_has(text, "out/g/r     fixed\n\n2 groups from 3 of 4 inputs.");
    assert_has(markdown, "unconfirmed |\n| ff33 | 2 |");
    assert_has(markdown, "- **Status:** regressed\n- **Former ids:** cc44, dd55\n");
    assert_has(strstr(markdown, "## ff33") ?: "", "No input crashes this way any more.");
    report_format *const formats[] = {report_text, report_markdown, report_html};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        AUTO_FREE char *page = render(formats[i], &report);
        assert_has(page, "1 bug has come back. 1 bug is fixed. 1 input has never been run. "
                         "2 older inputs have not been run on this build.");
    }
}

static void test_fixed_bugs_are_listed_when_no_other_is_left(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    add_life(&report);
    json_array_clear(report.groups);
    AUTO_FREE char *text = render(report_text, &report);
    assert_has(text, "STATUS\nff33 ");
    assert_has(text, "igor show -o out ff33\n");
}

static void test_programs_get_fixed_bugs_apart(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    add_life(&report);
    AUTO_JSON json_t *all = render_json(report_json, &report);
    assert_int_equal(json_array_size(json_object_get(all, "groups")), 2);
    assert_at(all, "groups/0/state", "'regressed'");
    assert_at(all, "groups/0/aliases", "['cc44','dd55']");
    assert_at(all, "fixed/0/state", "'fixed'");
    assert_at(all, "fixed/0/reproducer/path", "'out/g/r'");
    assert_at(all, "fixed/0/inputs", "[]");
    assert_at(all, "unrun", "2");
    AUTO_JSON json_t *log = render_json(report_sarif, &report);
    AUTO_FREE char *sarif = render(report_sarif, &report);
    assert_at(log, "runs/0/results/0/baselineState", "'new'");
    assert_at(log, "runs/0/results/1/baselineState", "'unchanged'");
    assert_null(strstr(sarif, "ff33"));
}

static void test_a_bug_without_proof_of_a_fix_stays_listed(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    report.unproven = json_pack("[{ss ss sb}]", "id", "ee66", "state", "open", "unverified", true);
    report_format *const formats[] = {report_text, report_markdown, report_html};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        AUTO_FREE char *text = render(formats[i], &report);
        assert_has(strstr(text, "ee66") ?: "", "open, unverified");
    }
    AUTO_JSON json_t *all = render_json(report_json, &report);
    assert_at(all, "unproven/0/id", "'ee66'");
    AUTO_JSON json_t *log = render_json(report_sarif, &report);
    assert_at(log, "runs/0/results/2/partialFingerprints/primaryLocationLineHash", "'ee66'");
    assert_at(all, "fixed", "[]");
}

static void test_empty_lists_are_there(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    AUTO_JSON json_t *all = render_json(report_json, &report);
    assert_at(all, "groups/1/aliases", "[]");
    assert_at(all, "fixed", "[]");
}

static void test_unfinished_results_say_so(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    json_object_set_new(report.summary, "state", json_string("partial"));
    report_format *const formats[] = {report_text, show_first, report_markdown, report_html};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        AUTO_FREE char *text = render(formats[i], &report);
        assert_has(text, "the budget ran out");
    }
}

static bool is_coloured_on_terminal(const struct report *report)
{
    AUTO_CLOSE int master = -1;
    int slave;
    assert_int_equal(openpty(&master, &slave, NULL, NULL, NULL), 0);
    AUTO_FCLOSE FILE *out = fdopen(slave, "w");
    report_text(out, report);
    fflush(out);
    char first;
    assert_int_equal(read(master, &first, 1), 1);
    return first == '\033';
}

static void test_colour(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    setenv("TERM", "xterm", true);
    unsetenv("NO_COLOR");
    assert_true(is_coloured_on_terminal(&report));
    setenv("NO_COLOR", "1", true);
    assert_false(is_coloured_on_terminal(&report));
}

static void test_show(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    AUTO_FREE char *text = render(show_first, &report);
    assert_has(text, "overflow, read of 2 bytes (SIGSEGV)\n");
    assert_has(text,
               "  #1  parse  a b.c:30  <- the bad value comes from here\n        x = p[i];\n");
    assert_has(text, "Freed at\n  #0  drop");
    assert_has(text, "Also crashes at\n  1 input  put  a b.c:20");
    assert_has(text, "  ...\n"
                     "  00000010  41 00 1b 42                                      A..B\n"
                     "               ^^ ^^\n"
                     "  ...\n");
    assert_has(text, "How the nearest groups differ\n  - aa11, overflow. Another caller.\n");
}

static void test_only_a_trial_is_told_as_one(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    json_t *evidence = json_object_get(json_array_get(report.groups, 0), "evidence");
    json_object_set_new(evidence, "basis", json_string("one trail"));
    AUTO_FREE char *earlier = render(show_first, &report);
    assert_has(earlier, "  - One origin.\n  - Confidence is high: one trail.\n");
    assert_null(strstr(earlier, "trial"));
    json_object_del(evidence, "basis");
    json_object_set_new(evidence, "trial", json_string("it was cured"));
    AUTO_FREE char *tried = render(show_first, &report);
    assert_has(tried, "What was tested\n  - It was cured.\n");
    json_object_update_new(evidence, json_pack("{sn ss}", "trial", "confidence", "low"));
    AUTO_FREE char *untried = render(show_first, &report);
    assert_has(untried, "No trial fix was run.");
    assert_has(untried, "Confidence is low: the group may hold several bugs.");
}

static void test_json(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    AUTO_JSON json_t *all = render_json(report_json, &report);
    assert_at(all, "version", "1");
    assert_at(all, "groups/0/inputs", "['in/1','in/3']");
    assert_at(all, "groups/1/inputs", "['in/2']");
    assert_at(all, "groups/0/reproducer/original", "'out/g/o'");
    assert_at(all, "side_findings/0/path", "'out/side/1'");
    assert_at(all, "inputs/1", "{'path':'in/2','group':'aa11','outcome':'flaky','rate':0.4}");
    assert_at(all, "inputs/3", "{'path':'in/4','group':null,'outcome':'timeout'}");
    AUTO_JSON json_t *one = render_json(show_first_json, &report);
    assert_at(one, "inputs", "['in/1','in/3']");
}

static void test_json_keeps_paths(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    add_row(&report, HOSTILE, OUTCOME_PASSED, "");
    add_row(&report, "a\xff", OUTCOME_PASSED, "");
    AUTO_JSON json_t *all = render_json(report_json, &report);
    const json_t *row = json_array_get(json_object_get(all, "inputs"), 4);
    assert_string_equal(json_string_value(json_object_get(row, "path")), HOSTILE);
    assert_null(json_object_get(row, "path_hex"));
    assert_at(all, "inputs/5/path", "'a\\\\xff'");
    assert_at(all, "inputs/5/path_hex", "'61ff'");
}

static void test_sarif(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    AUTO_JSON json_t *log = render_json(report_sarif, &report);
    const json_t *run = json_array_get(json_object_get(log, "runs"), 0);
    assert_at(run, "originalUriBaseIds", "{'%SRCROOT%':{'uri':'file:///src/'}}");
    assert_at(run, "tool/driver/rules/0/properties/security-severity", "'8.0'");
    assert_at(run, "results/0/level", "'warning'");
    assert_at(run, "results/0/locations/0/physicalLocation",
              "{'artifactLocation':{'uri':'a%20b.c','uriBaseId':'%SRCROOT%'},'region':"
              "{'startLine':12,'startColumn':1,'endLine':12,'endColumn':2}}");
    assert_at(run, "results/0/relatedLocations/0/id", "1");
    AUTO_FREE char *text = render(report_sarif, &report);
    assert_has(text, "Also crashes in [put](1)");
    assert_at(run, "results/0/stacks/0/frames/1/location/logicalLocations/0/name", "'parse'");
    assert_at(run, "results/0/partialFingerprints/primaryLocationLineHash", "'bb22'");
    assert_at(run, "results/0/suppressions", "[]");
    assert_at(run, "results/1/suppressions/0/kind", "'external'");
    assert_at(run, "results/1/locations/0/physicalLocation/artifactLocation/uri", "'out/g/s'");
}

static void test_sarif_keeps_files_outside_the_root_absolute(void **state)
{
    AUTO(report_deinit) struct report report = make_report();
    json_object_set_new(report.summary, "directory", json_string("/sr"));
    AUTO_JSON json_t *log = render_json(report_sarif, &report);
    assert_at(log, "runs/0/results/0/locations/0/physicalLocation/artifactLocation",
              "{'uri':'file:///src/a%20b.c'}");
}

static void test_no_format_lets_control_bytes_through(void **state)
{
    AUTO(report_deinit) struct report report = make_hostile_report();
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        AUTO_FREE char *text = render(FORMATS[i], &report);
        AUTO_FREE char *inert = text_inert(text, strlen(text), TEXT_LINES);
        assert_has(text, "@x");
        assert_string_equal(text, inert);
        assert_null(strstr(text, "\n# h"));
    }
}

static void test_hostile_markdown(void **state)
{
    AUTO(report_deinit) struct report report = make_hostile_report();
    AUTO_FREE char *text = render(report_markdown, &report);
    const char *quoted = "<b>@x` ```` ``` ```` a&#124;b `[l](u)` `{0}` `\"\\x0a#` `h\\x1b";
    size_t fenced = 0;
    for (const char *block = text; (block = strstr(block, "\n````text\n")); block++) {
        const char *end = strstr(block, "\n````\n");
        assert_non_null(end);
        AUTO_FREE char *code = xmemdup(block, end - block);
        fenced += count_of(code, "<b>");
    }
    assert_has(text, "- **Message:** `</script><b>@x` ");
    assert_true(fenced > 0);
    assert_int_equal(count_of(text, "<b>"), count_of(text, quoted) + fenced);
}

static void test_hostile_html(void **state)
{
    AUTO(report_deinit) struct report plain = make_report();
    AUTO(report_deinit) struct report hostile = make_hostile_report();
    add_life(&plain);
    AUTO_FREE char *plain_page = render(report_html, &plain);
    AUTO_FREE char *hostile_page = render(report_html, &hostile);
    assert_has(hostile_page, "\\u003C/script>");
    assert_int_equal(count_of(hostile_page, "<"), count_of(plain_page, "<"));
}

static void test_hostile_sarif(void **state)
{
    AUTO(report_deinit) struct report report = make_hostile_report();
    AUTO_FREE char *text = render(report_sarif, &report);
    assert_has(text, "\\\\[l\\\\](u) {{0}}");
    assert_has(text, "\"uri\": \"%3C/script%3E%3Cb%3E%40x%20");
}

static void test_any_member_may_be_null(void **state)
{
    for (json_type type = JSON_OBJECT; type < JSON_NULL; type++) {
        AUTO(report_deinit) struct report report = make_report();
        add_life(&report);
        spoil(json_array_get(report.fixed, 0), type, json_null());
        spoil(report.summary, type, json_null());
        spoil(json_array_get(report.groups, 0), type, json_null());
        for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
            AUTO_FREE char *text = render(FORMATS[i], &report);
            assert_null(strstr(text, "(null)"));
        }
        AUTO_JSON json_t *all = render_json(report_json, &report);
        AUTO_JSON json_t *log = render_json(report_sarif, &report);
        assert_at(all, "groups/1/id", "'aa11'");
        assert_at(log, "runs/0/results/0/suppressions", "[]");
    }
}

static void test_page_counts_all_inputs_but_bounds_their_names(void **state)
{
    enum { LINE = 4096, FITTING = (32 << 20) / LINE };
    AUTO(report_deinit) struct report report = make_report();
    AUTO_FREE char *name = xformat("%0*d", LINE - 1, 0);
    for (size_t i = 0; i < FITTING + 100; i++)
        add_row(&report, name, OUTCOME_PASSED, "");
    AUTO_FREE char *page = render(report_html, &report);
    assert_true(strstr(page, "\"passed\":8292}") && strstr(page, "\"unlisted\":100}"));
    assert_true(strlen(page) < 33 << 20);
}

static void test_page_bounds_its_reproducers(void **state)
{
    char folder[] = "/tmp/igor-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO(report_deinit) struct report report = make_report();
    AUTO_FREE char *path = path_join(folder, "r"), *bytes = xformat("%*s", 1 << 20, "");
    assert_null(file_write(path, bytes, 1 << 20));
    report.folder = folder;
    json_array_clear(report.groups);
    for (int i = 0; i < 10; i++)
        json_array_append_new(report.groups,
                              json_pack("{s{ss si}}", "reproducer", "path", "r", "size", 1 << 20));
    AUTO_FREE char *page = render(report_html, &report);
    folder_remove(folder);
    assert_int_equal(count_of(page, "\"base64\":"), 8);
    assert_int_equal(count_of(page, "too large (over 8 MiB in all)"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_table),
        cmocka_unit_test(test_fixed_bugs_follow_the_others),
        cmocka_unit_test(test_fixed_bugs_are_listed_when_no_other_is_left),
        cmocka_unit_test(test_programs_get_fixed_bugs_apart),
        cmocka_unit_test(test_a_bug_without_proof_of_a_fix_stays_listed),
        cmocka_unit_test(test_empty_lists_are_there),
        cmocka_unit_test(test_unfinished_results_say_so),
        cmocka_unit_test(test_colour),
        cmocka_unit_test(test_show),
        cmocka_unit_test(test_only_a_trial_is_told_as_one),
        cmocka_unit_test(test_json),
        cmocka_unit_test(test_json_keeps_paths),
        cmocka_unit_test(test_sarif),
        cmocka_unit_test(test_sarif_keeps_files_outside_the_root_absolute),
        cmocka_unit_test(test_no_format_lets_control_bytes_through),
        cmocka_unit_test(test_hostile_markdown),
        cmocka_unit_test(test_hostile_html),
        cmocka_unit_test(test_hostile_sarif),
        cmocka_unit_test(test_any_member_may_be_null),
        cmocka_unit_test(test_page_counts_all_inputs_but_bounds_their_names),
        cmocka_unit_test(test_page_bounds_its_reproducers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
