/* Holds igor to what the published clusterer gave for the same traces. */
#include "base/file.h"
#include "graph/kernel.h"
#include "inputs/label_file.h"
#include "inputs/path_label.h"
#include "inputs/trace_set.h"
#include "published/published.h"
#include "report/published_report.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define REFERENCE TEST_DATA "/reference/"

enum { TRACE_COUNT = 132 };

struct reference {
    struct trace_set traces;
    struct label_file groups;
    strings_t bugs;
};

static int load_reference(void **fixture)
{
    struct reference *reference = *fixture = xcalloc(1, sizeof *reference);
    assert_null(trace_set_find(&reference->traces, (char *[]){REFERENCE_TRACES}, 1));
    assert_null(trace_set_load(&reference->traces, 2));
    assert_null(label_file_read(REFERENCE "groups.tsv", &reference->groups));
    assert_null(path_labels_find("(B\\d+)_\\d+$", &reference->traces.paths, &reference->bugs));
    assert_int_equal(reference->traces.paths.count, TRACE_COUNT);
    assert_int_equal(reference->groups.rows.count, TRACE_COUNT);
    for (size_t i = 0; i < TRACE_COUNT; i++)
        assert_string_equal(reference->groups.rows.items[i].name,
                            path_name(reference->traces.paths.items[i]));
    return 0;
}

static int free_reference(void **fixture)
{
    struct reference *reference = *fixture;
    trace_set_free(&reference->traces);
    label_file_free(&reference->groups);
    strings_free(&reference->bugs);
    free(reference);
    return 0;
}

static void the_kernel_is_the_same(void **state)
{
    const struct reference *reference = *state;
    AUTO_FREE double *kernel = kernel_matrix(reference->traces.features, TRACE_COUNT, 2);
    AUTO_FCLOSE FILE *in = fopen(REFERENCE "kernel.tsv", "re");
    assert_non_null(in);
    AUTO_FREE char *line = NULL;
    for (size_t i = 0, capacity = 0; i < TRACE_COUNT; i++) {
        assert_true(getline(&line, &capacity, in) > 0);
        char *at = line + strcspn(line, "\t");
        for (size_t j = 0; j < TRACE_COUNT; j++)
            assert_true(fabs(strtod(at, &at) - kernel[i * TRACE_COUNT + j]) <= 1e-6);
    }
}

static struct scores agreement(const struct reference *reference, bool every_k, uint64_t seed)
{
    char *published[TRACE_COUNT];
    for (size_t i = 0; i < TRACE_COUNT; i++)
        published[i] = reference->groups.rows.items[i].label;
    struct published_options options = {PUBLISHED_CLUSTER_LIMIT, 0, every_k, seed, 2};
    size_t labels[TRACE_COUNT];
    assert_null(published_cluster(reference->traces.features, TRACE_COUNT, &options, labels));
    return scores_compute(published, labels, TRACE_COUNT);
}

static void the_groups_agree_with_any_seed(void **state)
{
    for (uint64_t seed = 0; seed < 8; seed++)
        assert_true(agreement(*state, true, seed).f >= 0.85);
}

/* Writes the published report, and reads it back. */
static json_t *report_of(const struct clustering *clustering)
{
    char folder[] = "/tmp/igor-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_null(published_report_write(folder, clustering));
    AUTO(strings_free) strings_t names = {0};
    assert_null(folder_list(folder, &names));
    assert_int_equal(names.count, 1);
    AUTO_FREE char *path = path_join(folder, names.items[0]);
    json_t *report = json_load_file(path, 0, NULL);
    folder_remove(folder);
    return report;
}

static void the_scores_are_the_same(void **state)
{
    const struct reference *reference = *state;
    size_t groups[TRACE_COUNT];
    for (size_t i = 0; i < TRACE_COUNT; i++)
        groups[i] = strtoul(reference->groups.rows.items[i].label, NULL, 10);
    json_auto_t *report = report_of(
        &(struct clustering){&reference->traces.paths, groups, 15, 0, reference->bugs.items});
    json_auto_t *expected = json_load_file(REFERENCE "scores.json", 0, NULL);
    assert_int_equal(json_object_size(expected), 5);
    const char *name;
    json_t *score;
    json_object_foreach (expected, name, score) {
        double actual = json_real_value(json_object_get(json_object_get(report, "Score"), name));
        assert_true(fabs(actual - json_real_value(score)) < 1e-12);
    }
    assert_int_equal(json_object_size(json_object_get(report, "Result")), 15);
    assert_non_null(json_object_get(report, "Outlier"));
    assert_int_equal(json_object_size(json_object_get(report, "Outlier")), 0);
}

static void outliers_are_reported_as_published(void **state)
{
    struct clustering clustering = {&(strings_t){(char *[]){"a", "b", "c"}, 3}, (size_t[]){0, 1, 0},
                                    2, 1};
    json_auto_t *plain = report_of(&clustering);
    json_auto_t *expected = json_pack("{s{s[ss]}s[s]}", "Result", "0", "a", "c", "Outlier", "b");
    assert_true(json_equal(plain, expected));
    clustering.bugs = (char *[]){"B1", "B1", "B1"};
    json_auto_t *scored = report_of(&clustering);
    json_auto_t *by_bug = json_pack("{s[s]}", "B1", "b");
    assert_true(json_equal(json_object_get(scored, "Outlier"), by_bug));
    assert_true(json_real_value(json_object_get(json_object_get(scored, "Score"), "Recall")) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_is_the_same),
        cmocka_unit_test(the_groups_agree_with_any_seed),
        cmocka_unit_test(the_scores_are_the_same),
        cmocka_unit_test(outliers_are_reported_as_published),
    };
    return cmocka_run_group_tests(tests, load_reference, free_reference);
}
