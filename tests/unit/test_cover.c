/* The grouping alone, on made-up causes and outcomes of repairs. */
#include "base/random.h"
#include "group/cover.h"
#include "group/guess.h"
#include "support/testing.h"

enum { MAX_ROWS = 12, EVERY_TRY = 100 };

/* One sample. With `calls`, it is a recursion, and each letter is a call of its cycle. */
struct row {
    uint64_t guess, fix;
    enum repair_result result;
    bool is_in_bulk, is_loaded, wraps;
    uint64_t producer;
    enum flaw flaw; /* FLAW_BOUNDS unless given */
    bool is_unknown, is_overflow, is_refuted;
    const char *calls;
    uint64_t other_fix, violation, stack, line;
    place_t patched; /* the place of the fix, unless given */
    place_t store;   /* of a bad number on its way */
};

static void describe(const struct row *row, struct crash *crash, struct cause *cause)
{
    bool is_overflow = row->is_overflow || row->calls;
    crash_set_kind(crash, is_overflow ? KIND_STACK_OVERFLOW : KIND_SEGV);
    crash->has_cycle = row->calls;
    crash->frame_count = row->calls ? strlen(row->calls) : 1;
    for (size_t i = 0; i < crash->frame_count; i++)
        crash->frames[i] = row->calls ? (place_t)row->calls[i] : row->stack ?: row->guess;
    cause->flaw = is_overflow || row->is_unknown ? FLAW_UNKNOWN : row->flaw ?: FLAW_BOUNDS;
    cause->depth = 1;
    cause->producer = row->producer;
    cause->is_produced_in_bulk = row->is_in_bulk;
    cause->violation = (struct violation){row->wraps       ? VIOLATION_WRAP
                                          : row->violation ? VIOLATION_TYPE
                                                           : 0,
                                          row->violation};
    cause->candidate_count = (row->fix != 0) + (row->other_fix != 0);
    for (size_t i = 0; i < cause->candidate_count; i++) {
        uint64_t key = i ? row->other_fix : row->fix;
        struct patch patch = {{row->patched ?: key}, PATCH_SET};
        cause->candidates[i] =
            (struct candidate){key, key, ACTION_CONSTRAIN, patch, .line = row->line ?: ~key};
    }
    cause->link_count = row->store != 0;
    cause->links[0] = (struct link){{row->store, .size = 4},
                                    99,
                                    .kind = row->is_loaded ? LINK_LOADED : LINK_STORED,
                                    .side = SIDE_NUMBER};
}

/* Takes the rows in `order`. Names each one's group by a letter, in the order of the rows. */
static void group(const struct row *rows, const size_t *order, size_t count, char *ret)
{
    AUTO_FREE struct crash *crashes = xcalloc(count, sizeof *crashes);
    AUTO_FREE struct cause *causes = xcalloc(count, sizeof *causes);
    AUTO_VEC samples_t samples = {0};
    AUTO_VEC attempts_t attempts = {0};
    for (size_t i = 0; i < count; i++) {
        describe(&rows[order[i]], &crashes[i], &causes[i]);
        vec_push(&samples,
                 {&crashes[i], &causes[i], rows[order[i]].violation, rows[order[i]].guess});
    }
    guesses_find(&samples);
    table_plan(&samples, &(struct norms){0}, EVERY_TRY, &attempts);
    vec_each (attempt, &attempts)
        if (attempt->is_wanted) {
            attempt->result = rows[order[attempt->sample]].result;
            attempt->is_refuted = rows[order[attempt->sample]].is_refuted;
        }
    struct placement placements[MAX_ROWS];
    size_t by_row[MAX_ROWS] = {0};
    cover_find(&samples, &attempts, 0, placements);
    for (size_t i = 0; i < count; i++) {
        assert_true(placements[i].label < count);
        by_row[order[i]] = placements[i].label;
    }
    char letters[MAX_ROWS] = {0}, next = 'a';
    for (size_t i = 0; i < count; i++) {
        if (!letters[by_row[i]])
            letters[by_row[i]] = next++;
        ret[i] = letters[by_row[i]];
    }
    ret[count] = 0;
}

static void check_groups(const char *expected, const struct row *rows, size_t count)
{
    size_t order[MAX_ROWS];
    char actual[MAX_ROWS + 1];
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    group(rows, order, count, actual);
    assert_string_equal(actual, expected);
}

#define assert_groups(expected, ...) \
    check_groups(expected, (struct row[]){__VA_ARGS__}, COUNT_OF(((struct row[]){__VA_ARGS__})))

static void without_evidence_the_guess_stands(void **state)
{
    assert_groups("aba", {1}, {2}, {1});
    assert_groups("aab", {1}, {1, .is_unknown = true}, {2, .is_unknown = true});
}

static void one_repair_joins_two_guesses(void **state)
{
    assert_groups("aab", {1, 7, REPAIR_CURED}, {2, 7, REPAIR_CURED}, {3, 8, REPAIR_CURED});
}

static void a_failed_repair_vetoes_a_join(void **state)
{
    assert_groups("aab", {1, 7, REPAIR_CURED}, {2, 7, REPAIR_CURED}, {3, 7, REPAIR_FAILED});
    assert_groups("abb", {1, 7, REPAIR_CURED}, {2, 7, REPAIR_FAILED}, {2, 7, REPAIR_FAILED});
}

static void a_fix_for_a_minority_of_a_guess_joins_nothing(void **state)
{
    assert_groups("aaab", {1}, {1}, {1, 7, REPAIR_CURED}, {2, 7, REPAIR_CURED});
}

static void joins_do_not_chain(void **state)
{
    assert_groups("aaab", {1, 7, REPAIR_CURED}, {2, 7, REPAIR_CURED},
                  {3, 7, REPAIR_CURED, .other_fix = 8}, {4, 8, REPAIR_CURED});
}

static void of_two_equal_covers_the_one_that_cured_wins(void **state)
{
    assert_groups("abb", {1, 7, REPAIR_AVOIDED}, {2, 7, REPAIR_CURED, .other_fix = 8},
                  {3, 8, REPAIR_CURED});
    assert_groups("abb", {1, 8, REPAIR_AVOIDED}, {2, 7, REPAIR_CURED, .other_fix = 8},
                  {3, 7, REPAIR_CURED});
}

static void a_line_whose_inputs_need_different_cures_is_split(void **state)
{
    assert_groups("aba", {1, 7, REPAIR_CURED}, {1, 8, REPAIR_CURED}, {1, 7, REPAIR_CURED});
    assert_groups("aa", {1, 7, REPAIR_CURED}, {1, 8, REPAIR_AVOIDED});
    assert_groups("aa", {1, 7, REPAIR_CURED, .line = 3}, {1, 8, REPAIR_CURED, .line = 3});
    assert_groups("aa", {1, 7, REPAIR_CURED}, {1, 8, REPAIR_CURED, .store = 7});
    assert_groups("aaa", {1, 7, REPAIR_CURED}, {1, 8, REPAIR_CURED},
                  {1, 7, REPAIR_CURED, .other_fix = 8});
}

static void one_violation_is_one_bug_whatever_follows(void **state)
{
    assert_groups("aab", {1, 7, REPAIR_CURED, .violation = 5},
                  {2, 8, REPAIR_CURED, .producer = 3, FLAW_NULL, .violation = 5},
                  {1, .violation = 6});
}

static void two_kinds_of_fault_need_one_patch_to_cure_both(void **state)
{
    assert_groups("aa", {1, 7, REPAIR_CURED}, {2, 7, REPAIR_CURED, .flaw = FLAW_DIVISOR});
    assert_groups("ab", {1, 7, REPAIR_CURED}, {2, 7, REPAIR_AVOIDED, .flaw = FLAW_DIVISOR});
    assert_groups("ab", {1, 7, REPAIR_CURED},
                  {2, 7, REPAIR_CURED, .flaw = FLAW_DIVISOR, .patched = 9});
    assert_groups("aa", {1, 7, REPAIR_CURED}, {2, 7, REPAIR_AVOIDED});
}

static void work_that_was_cut_short_joins_nothing(void **state)
{
    assert_groups("ab", {1, 7, REPAIR_CURED}, {2, 7, REPAIR_CUT});
}

static void a_crash_with_no_violation_goes_with_the_only_one_on_its_line(void **state)
{
    assert_groups("aab", {1, .violation = 5}, {1}, {2});
    assert_groups("ab", {1, .violation = 5, .wraps = true}, {1});
    assert_groups("abc", {1, .violation = 5}, {1, .violation = 6}, {1});
    assert_groups("abb", {1, .violation = 5}, {1, 7, REPAIR_CURED}, {2, 7, REPAIR_CURED});
}

static void a_stored_number_must_cure_and_stand_in_passing_runs(void **state)
{
    assert_groups("aa", {1, 0, REPAIR_CURED, .store = 7}, {2, 0, REPAIR_CURED, .store = 7});
    assert_groups("ab", {1, 0, REPAIR_CURED, .store = 7}, {2, 0, REPAIR_MOVED, .store = 7});
    assert_groups("ab", {1, 0, REPAIR_CURED, .store = 7, .is_refuted = true},
                  {2, 0, REPAIR_CURED, .store = 7, .is_refuted = true});
    assert_groups("ab", {1, 0, REPAIR_CURED, .store = 7, .is_loaded = true},
                  {2, 0, REPAIR_CURED, .store = 7, .is_loaded = true});
    assert_groups("ab", {1, 0, REPAIR_CURED, .store = 7, .is_in_bulk = true},
                  {2, 0, REPAIR_CURED, .store = 7, .is_in_bulk = true});
}

static void producers_split_a_guess(void **state)
{
    assert_groups("aba", {1, .producer = 5}, {1, .producer = 6}, {1, .producer = 5});
    assert_groups("aa", {1, .producer = 5}, {1});
    assert_groups("aa", {1, .producer = 5}, {1, .producer = 6, .is_in_bulk = true});
    assert_groups("ab", {1, 7, REPAIR_CURED, .producer = 5}, {1, 7, REPAIR_CURED, .producer = 6});
}

static void overruns_with_one_stack_start_together(void **state)
{
    assert_groups("aab", {1, .stack = 9}, {2, .stack = 9}, {3, .stack = 9, .flaw = FLAW_NULL});
}

static void a_stale_pointer_is_not_an_overrun(void **state)
{
    assert_groups("ab", {1, .flaw = FLAW_BOUNDS}, {1, .flaw = FLAW_FREED});
}

static void one_cycle_is_one_bug_wherever_the_stack_ends(void **state)
{
    assert_groups("aaa", {1, .calls = "ab"}, {2, .calls = "ab"}, {3, .calls = "abc"});
}

static void cycles_that_only_share_a_dispatcher_stay_apart(void **state)
{
    assert_groups("ab", {1, .calls = "dx"}, {1, .calls = "dy"});
    assert_groups("ab", {1, .calls = "dvw"}, {1, .calls = "dxy"});
    /* An input that goes round both does not join them. */
    char actual[MAX_ROWS + 1];
    group((struct row[]){{1, .calls = "dx"}, {1, .calls = "dy"}, {1, .calls = "dxy"}},
          (size_t[]){0, 1, 2}, 3, actual);
    assert_int_not_equal(actual[0], actual[1]);
}

static void overflows_with_no_cycle_go_by_their_function(void **state)
{
    assert_groups("aba", {1, .is_overflow = true}, {2, .is_overflow = true},
                  {1, .is_overflow = true});
}

static void check_any_order(struct row (*make_row)(struct random *))
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct random random = {seed};
        struct row rows[MAX_ROWS];
        size_t order[MAX_ROWS], count = 2 + seed % (MAX_ROWS - 1);
        char first[MAX_ROWS + 1], second[MAX_ROWS + 1];
        for (size_t i = 0; i < count; i++) {
            rows[i] = make_row(&random);
            order[i] = i;
        }
        group(rows, order, count, first);
        for (size_t i = 0; i < count; i++) {
            size_t other = random_below(&random, i + 1);
            order[i] = order[other];
            order[other] = i;
        }
        group(rows, order, count, second);
        if (strcmp(first, second) != 0)
            fail_msg("seed %lu gives %s, and in another order %s", seed, first, second);
    }
}

static struct row make_repaired(struct random *random)
{
    struct row row = {1 + random_below(random, 4)};
    row.fix = random_below(random, 3);
    row.result = random_below(random, 2) ? REPAIR_CURED : random_below(random, REPAIR_RESULT_COUNT);
    return row;
}

static struct row make_produced(struct random *random)
{
    struct row row = make_repaired(random);
    row.producer = random_below(random, 3);
    return row;
}

static struct row make_unknown(struct random *random)
{
    struct row row = {1 + random_below(random, 3)};
    row.flaw = random_below(random, 2) ? FLAW_BOUNDS : FLAW_NULL;
    row.is_unknown = !random_below(random, 3);
    return row;
}

static struct row make_recursive(struct random *random)
{
    static const char *const cycles[] = {"dx", "dy", "dxy", "ab", "abc", "abe", "z"};
    return (struct row){1, .calls = cycles[random_below(random, COUNT_OF(cycles))]};
}

static void order_does_not_matter_to_repairs(void **state)
{
    check_any_order(make_repaired);
}

static void order_does_not_matter_to_producers(void **state)
{
    check_any_order(make_produced);
}

static void order_does_not_matter_to_unknown_causes(void **state)
{
    check_any_order(make_unknown);
}

static void order_does_not_matter_to_cycles(void **state)
{
    check_any_order(make_recursive);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_evidence_the_guess_stands),
        cmocka_unit_test(one_repair_joins_two_guesses),
        cmocka_unit_test(a_failed_repair_vetoes_a_join),
        cmocka_unit_test(a_fix_for_a_minority_of_a_guess_joins_nothing),
        cmocka_unit_test(joins_do_not_chain),
        cmocka_unit_test(of_two_equal_covers_the_one_that_cured_wins),
        cmocka_unit_test(a_line_whose_inputs_need_different_cures_is_split),
        cmocka_unit_test(one_violation_is_one_bug_whatever_follows),
        cmocka_unit_test(two_kinds_of_fault_need_one_patch_to_cure_both),
        cmocka_unit_test(work_that_was_cut_short_joins_nothing),
        cmocka_unit_test(a_crash_with_no_violation_goes_with_the_only_one_on_its_line),
        cmocka_unit_test(a_stored_number_must_cure_and_stand_in_passing_runs),
        cmocka_unit_test(producers_split_a_guess),
        cmocka_unit_test(overruns_with_one_stack_start_together),
        cmocka_unit_test(a_stale_pointer_is_not_an_overrun),
        cmocka_unit_test(one_cycle_is_one_bug_wherever_the_stack_ends),
        cmocka_unit_test(cycles_that_only_share_a_dispatcher_stay_apart),
        cmocka_unit_test(overflows_with_no_cycle_go_by_their_function),
        cmocka_unit_test(order_does_not_matter_to_repairs),
        cmocka_unit_test(order_does_not_matter_to_producers),
        cmocka_unit_test(order_does_not_matter_to_unknown_causes),
        cmocka_unit_test(order_does_not_matter_to_cycles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
