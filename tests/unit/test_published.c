#include "published/published.h"
#include "published/silhouette.h"
#include "published/spectral.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { INPUT_LIMIT = 64 };

static const double NEVER_SPLIT = 2;
static const struct published_options DEFAULTS = {PUBLISHED_CLUSTER_LIMIT, .every_k = true,
                                                  .workers = 2};

struct inputs {
    size_t count;
    u64s_t features[INPUT_LIMIT];
    uint64_t stacks[INPUT_LIMIT];
    size_t labels[INPUT_LIMIT];
};

static void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        vec_free(&inputs->features[i]);
}

/* Adds inputs that have a feature for each letter and `noise` of their own, and a stack each. */
static void add(struct inputs *inputs, size_t copies, const char *letters, size_t noise)
{
    for (; copies; copies--, inputs->count++) {
        u64s_t *features = &inputs->features[inputs->count];
        for (const char *letter = letters; *letter; letter++)
            vec_push(features, (uint8_t)*letter);
        for (size_t i = 0; i < noise; i++)
            vec_push(features, 1000 * (inputs->count + 1) + i);
        set_normalize(features);
        inputs->stacks[inputs->count] = inputs->count;
    }
}

static void add_at_random(struct inputs *inputs, struct random *random, const char *shared)
{
    for (size_t kinds = 2 + random_below(random, 12); kinds; kinds--) {
        AUTO_FREE char *letters = xformat("%s%c%c", shared, 'a' + (int)random_below(random, 12),
                                          'a' + (int)random_below(random, 12));
        add(inputs, 1 + random_below(random, 4), letters, random_below(random, 2));
    }
}

/* A digit an input, or '-' for an outlier. */
static void assert_labels(const struct inputs *inputs, const char *expected)
{
    char actual[INPUT_LIMIT + 1] = {0};
    for (size_t i = 0; i < inputs->count; i++)
        actual[i] = (char)(inputs->labels[i] == LABEL_OUTLIER ? '-' : '0' + inputs->labels[i]);
    assert_string_equal(actual, expected);
}

static void assert_clusters(struct inputs *inputs, struct published_options options,
                            const char *expected)
{
    assert_null(published_cluster(inputs->features, inputs->count, &options, inputs->labels));
    assert_labels(inputs, expected);
}

static void assert_groups(struct inputs *inputs, struct published_options options,
                          double split_silhouette, const char *expected)
{
    assert_null(published_group(inputs->features, inputs->stacks, inputs->count, &options,
                                split_silhouette, inputs->labels));
    assert_labels(inputs, expected);
}

static void handles_up_to_two_inputs(void **state)
{
    AUTO(inputs_free) struct inputs inputs = {0};
    assert_groups(&inputs, DEFAULTS, 0.5, "");
    add(&inputs, 1, "abc", 0);
    assert_groups(&inputs, DEFAULTS, 0.5, "0");
    add(&inputs, 1, "abd", 0);
    assert_groups(&inputs, DEFAULTS, 0.5, "01");
}

static void inputs_without_structure_are_one_cluster(void **state)
{
    AUTO(inputs_free) struct inputs identical = {0}, equidistant = {0};
    add(&identical, 5, "abc", 0);
    assert_clusters(&identical, (struct published_options){16, 1, .workers = 1}, "00000");
    add(&equidistant, 5, "abc", 1);
    assert_clusters(&equidistant, DEFAULTS, "00000");
}

static void finds_planted_clusters(void **state)
{
    AUTO(inputs_free) struct inputs inputs = {0};
    add(&inputs, 4, "XYZabcdef", 1);
    add(&inputs, 6, "XYZghijkl", 2);
    add(&inputs, 3, "XYZmnopqr", 0);
    assert_clusters(&inputs, DEFAULTS, "0000111111222");
}

static void parts_a_disconnected_kernel(void **state)
{
    AUTO(inputs_free) struct inputs inputs = {0};
    add(&inputs, 3, "", 4);
    assert_clusters(&inputs, DEFAULTS, "012");
    add(&inputs, 3, "abcdef", 1);
    add(&inputs, 2, "ghijkl", 0);
    assert_null(published_cluster(inputs.features, inputs.count, &DEFAULTS, inputs.labels));
    for (size_t i = 0; i < inputs.count; i++) {
        assert_int_equal(inputs.labels[i] == inputs.labels[3], i >= 3 && i < 6);
        assert_int_equal(inputs.labels[i] == inputs.labels[6], i >= 6);
    }
}

static void sets_outliers_aside_only_if_they_are_few(void **state)
{
    AUTO(inputs_free) struct inputs inputs = {0};
    add(&inputs, 12, "XYZabcd", 0);
    add(&inputs, 12, "XYZabef", 0);
    add(&inputs, 3, "X", 9);
    struct published_options options = DEFAULTS;
    options.outlier_ratio = 0.2;
    assert_clusters(&inputs, options, "000000000000111111111111---");
    inputs.stacks[26] = inputs.stacks[24];
    assert_groups(&inputs, options, NEVER_SPLIT, "000000000000111111111111232");
    options.outlier_ratio = 0.1;
    assert_null(published_cluster(inputs.features, inputs.count, &options, inputs.labels));
    assert_true(inputs.labels[26] != LABEL_OUTLIER);
}

static void splits_again_where_the_silhouette_suffices(void **state)
{
    AUTO(inputs_free) struct inputs inputs = {0};
    add(&inputs, 3, "Xabcdefghijkl", 1);
    add(&inputs, 3, "Xabcdefghimno", 1);
    add(&inputs, 3, "XABCDEFGHIJKL", 1);
    struct published_options options = DEFAULTS;
    options.cluster_limit = 2;
    /* Within the first six, distances are 1 and 4 features, so the silhouette is 0.75. */
    assert_groups(&inputs, options, 0.76, "000000111");
    assert_groups(&inputs, options, 0.74, "000111222");
    assert_groups(&inputs, options, 0, "000111222");
}

static void falls_back_to_fewer_stacks(void **state)
{
    AUTO(inputs_free) struct inputs inputs = {0};
    add(&inputs, 2, "Xabc", 0);
    add(&inputs, 2, "Xdef", 0);
    add(&inputs, 2, "Xghi", 0);
    memcpy(inputs.stacks, (uint64_t[]){7, 8, 9, 7, 8, 9}, 6 * sizeof(uint64_t));
    assert_groups(&inputs, DEFAULTS, NEVER_SPLIT, "001122");
    inputs.stacks[2] = inputs.stacks[5] = 8;
    assert_groups(&inputs, DEFAULTS, NEVER_SPLIT, "011011");
}

static void order_and_workers_change_nothing(void **state)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        AUTO(inputs_free) struct inputs inputs = {0};
        add_at_random(&inputs, &(struct random){seed}, seed % 2 ? "X" : "");
        size_t last = inputs.count - 1, labels[INPUT_LIMIT];
        u64s_t reversed[INPUT_LIMIT];
        for (size_t i = 0; i <= last; i++)
            reversed[last - i] = inputs.features[i];
        struct published_options options = {2 + seed % 7, seed % 3 ? 0 : 0.4, false, seed, 1};
        assert_null(published_cluster(inputs.features, inputs.count, &options, inputs.labels));
        options.workers = 3;
        assert_null(published_cluster(reversed, inputs.count, &options, labels));
        for (size_t i = 0; i <= last; i++) {
            assert_true(labels[i] < options.cluster_limit || labels[i] == LABEL_OUTLIER);
            for (size_t j = 0; j < i; j++)
                assert_int_equal(inputs.labels[i] == inputs.labels[j],
                                 labels[last - i] == labels[last - j]);
        }
    }
}

static double best_silhouette(struct inputs *inputs, bool every_k)
{
    struct published_options options = DEFAULTS;
    options.every_k = every_k;
    assert_null(published_cluster(inputs->features, inputs->count, &options, inputs->labels));
    size_t point_of[INPUT_LIMIT], labels[INPUT_LIMIT];
    AUTO(points_free) struct points points = {0};
    assert_null(points_from_features(inputs->features, inputs->count, 1, point_of, &points));
    for (size_t i = 0; i < inputs->count; i++)
        labels[point_of[i]] = inputs->labels[i];
    return silhouette(&points, labels, PUBLISHED_CLUSTER_LIMIT);
}

static void stopping_early_sometimes_misses_the_best(void **state)
{
    size_t misses = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        AUTO(inputs_free) struct inputs inputs = {0};
        add_at_random(&inputs, &(struct random){seed}, "X");
        double early = best_silhouette(&inputs, false), best = best_silhouette(&inputs, true);
        assert_true(early <= best);
        misses += early < best;
    }
    assert_in_range(misses, 1, 30);
}

/* The same inputs with a point each. */
static struct points unmerge(const struct points *merged, size_t *point_of, size_t count)
{
    struct points points = points_select(merged, &(sizes_t){point_of, count});
    for (size_t i = 0; i < count; i++)
        points.weights[i] = 1;
    return points;
}

static void weights_equal_repeated_inputs(void **state)
{
    AUTO(inputs_free) struct inputs inputs = {0};
    add(&inputs, 5, "XYabcd", 0);
    add(&inputs, 2, "XYabe", 0);
    add(&inputs, 1, "Xfgh", 0);
    add(&inputs, 3, "Xfgija", 0);
    size_t point_of[INPUT_LIMIT], label_of_point[] = {0, 1, 1, 2};
    AUTO(points_free) struct points merged = {0};
    assert_null(points_from_features(inputs.features, inputs.count, 1, point_of, &merged));
    assert_int_equal(merged.count, 4);
    AUTO(points_free) struct points plain = unmerge(&merged, point_of, inputs.count);
    AUTO(spectral_free) struct embedding a = {0}, b = {0};
    assert_null(spectral_embed(&merged, 2, &a));
    assert_null(spectral_embed(&plain, 2, &b));
    for (size_t i = 0; i < inputs.count; i++) {
        assert_float_equal(fabs(a.axes[merged.count + point_of[i]]), fabs(b.axes[plain.count + i]),
                           1e-6);
        inputs.labels[i] = label_of_point[point_of[i]];
    }
    assert_float_equal(silhouette(&merged, label_of_point, 3), silhouette(&plain, inputs.labels, 3),
                       1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_up_to_two_inputs),
        cmocka_unit_test(inputs_without_structure_are_one_cluster),
        cmocka_unit_test(finds_planted_clusters),
        cmocka_unit_test(parts_a_disconnected_kernel),
        cmocka_unit_test(sets_outliers_aside_only_if_they_are_few),
        cmocka_unit_test(splits_again_where_the_silhouette_suffices),
        cmocka_unit_test(falls_back_to_fewer_stacks),
        cmocka_unit_test(order_and_workers_change_nothing),
        cmocka_unit_test(stopping_early_sometimes_misses_the_best),
        cmocka_unit_test(weights_equal_repeated_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
