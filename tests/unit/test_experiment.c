/* In the target, an input is a list of digits that index 8 bytes, and a 5 ends the list. */
#include "arch/x86_64/effect.h"
#include "experiment/norms.h"
#include "experiment/repair.h"
#include "support/values.h"

#define BUILD "clang -O0 -fsanitize=address"

static place_t find_call(const char *caller, const char *callee, unsigned skipped)
{
    const struct module *module = program_executable(rig.target->program);
    uint64_t target = image_find_function(module->image, callee);
    for (const struct instruction *at =
             code_find(module->code, image_find_function(module->image, caller));
         at; at = code_find(module->code, at->address + at->length))
        if (at->kind == INSTRUCTION_CALL && at->target == target && !skipped--)
            return at->address;
    fail_msg("%s does not call %s", caller, callee);
    return 0;
}

/* What read_index() returns. */
static struct point index_point(void)
{
    return (struct point){find_call("look_up_each", "read_index", 0), 0, REGISTER_RESULT, 4, true};
}

static enum outcome run_patched(const char *input, struct patch patch, struct patch_result *ret)
{
    return rig_request(
               (struct run_request){
                   .mode = RUN_PATCHED, .patches = &patch, .results = ret, .patch_count = 1},
               input)
        ->outcome;
}

static enum repair_result try_repair(const char *input, struct patch repair)
{
    struct crash crash;
    struct cause cause;
    enum repair_result result;
    bytes_t bytes = values_input(input);
    values_find_cause(input, &crash, &cause);
    assert_ok(repair_try(rig.runner, &bytes, &crash, &cause, &repair, &result, NULL));
    return result;
}

static void a_probe_sees_the_range_and_changes_nothing(void **state)
{
    struct patch_result seen;
    values_start(BUILD);
    struct patch probe = {index_point(), PATCH_PROBE, INT64_MIN, INT64_MAX};
    assert_int_equal(run_patched("i30702", probe, &seen), OUTCOME_PASSED);
    assert_memory_equal(
        &seen, (&(struct patch_result){.hits = 5, .zeros = 2, .above = 3, .high = 7, .last = 2}),
        sizeof seen);
    assert_int_equal(run_patched("i3/", probe, &seen), OUTCOME_CRASH);
    assert_memory_equal(
        &seen, (&(struct patch_result){.hits = 2, .above = 2, .low = -1, .high = 3, .last = -1}),
        sizeof seen);
}

static void norms_come_from_the_passing_runs_that_reach_the_point(void **state)
{
    AUTO(norms_free) struct norms norms = {0};
    AUTO_VEC observations_t observations = {0};
    values_start(BUILD);
    struct point point = index_point();
    assert_null(norms_find(&norms, &point));
    norms_add_point(&norms, &point);
    static const char *const inputs[] = {"i34", "i9", "n1", "i26"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        bytes_t input = values_input(inputs[i]);
        assert_ok(norms_observe(&norms, rig.runner, &input, &observations));
        norms_merge(&norms, &observations, COUNT_OF(inputs) - i);
    }
    const struct norm *norm = norms_find(&norms, &point);
    assert_int_equal(norms.runs, 3);
    assert_int_equal(norm->runs, 2);
    assert_int_equal(norm->low, 2);
    assert_int_equal(norm->high, 6);
    assert_false(norm->has_zero);
    assert_in_range(norm->usual, 2, 6);
    assert_memory_equal(norm->examples, ((uint32_t[]){1, 4}), 2 * sizeof *norm->examples);
}

static void a_passing_run_crashes_on_a_number_copes_with_it_or_ignores_it(void **state)
{
    static const struct {
        int64_t number;
        enum reaction reaction;
    } cases[] = {{9, REACTION_CRASH}, {5, REACTION_COPES}, {1, REACTION_NONE}};
    values_start(BUILD);
    struct point point = index_point();
    bytes_t input = values_input("i34");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        enum reaction reaction;
        assert_ok(norms_force(rig.runner, &input, &point, cases[i].number, &reaction));
        assert_int_equal(reaction, cases[i].reaction);
    }
}

static void a_repair_cures_only_if_the_run_comes_past_the_fault(void **state)
{
    values_start(BUILD);
    struct point point = index_point();
    assert_int_equal(try_repair("i19", (struct patch){point, PATCH_SET, 8, 99, 1}), REPAIR_CURED);
    assert_int_equal(try_repair("i19", (struct patch){point, PATCH_ADD, 8, 99, -2}), REPAIR_CURED);
    assert_int_equal(try_repair("i19", (struct patch){point, PATCH_SET, 8, 99, 8}), REPAIR_FAILED);
    assert_int_equal(try_repair("i98", (struct patch){point, PATCH_SET, 9, 9, 1}), REPAIR_MOVED);
    /* Another bug lies behind it. */
    assert_int_equal(try_repair("i9!", (struct patch){point, PATCH_SET, 8, 99, 1}), REPAIR_CURED);
}

static void a_repair_that_makes_the_parser_give_up_is_no_cure(void **state)
{
    values_start(BUILD);
    struct patch ends_list = {index_point(), PATCH_SET, 8, 99, 5};
    assert_int_equal(try_repair("i9", ends_list), REPAIR_AVOIDED);
    assert_int_equal(try_repair("i129", ends_list), REPAIR_AVOIDED);
}

static void a_repair_that_never_acts_is_no_cure(void **state)
{
    values_start(BUILD);
    assert_int_equal(try_repair("i19", (struct patch){index_point(), PATCH_SET, 50, 99, 1}),
                     REPAIR_AVOIDED);
}

static void the_repair_that_a_cause_offers_cures_it(void **state)
{
    static const char *const inputs[] = {"n7", "i19", "s", "d0"};
    values_start(BUILD);
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        struct crash crash;
        struct cause cause;
        bool is_cured = false;
        values_find_cause(inputs[i], &crash, &cause);
        for (size_t j = 0; j < cause.candidate_count; j++)
            is_cured |= cause.candidates[j].patch.point.place &&
                        try_repair(inputs[i], cause.candidates[j].patch) == REPAIR_CURED;
        if (!is_cured)
            fail_msg("none of %u fixes cures %s", cause.candidate_count, inputs[i]);
    }
}

static void check_caller(const char *compiler)
{
    struct patch_result seen;
    values_start(compiler);
    place_t start = image_find_function(program_executable(rig.target->program)->image, "look_up");
    for (unsigned call = 0; call < 2; call++) {
        struct point point = {start, find_call("look_up_twice", "look_up", call),
                              ARGUMENT_REGISTERS[0], 4};
        struct patch repair = {point, PATCH_SET, 8, 99, 1};
        assert_int_equal(run_patched(call ? "t19" : "t91", repair, &seen), OUTCOME_PASSED);
        assert_int_equal(seen.hits, 1);
        assert_int_equal(seen.repairs, 1);
        assert_int_equal(run_patched(call ? "t91" : "t19", repair, &seen), OUTCOME_CRASH);
        assert_int_equal(seen.repairs, 0);
    }
}

static void a_patch_with_a_caller_acts_only_under_it(void **state)
{
    check_caller(BUILD);
    check_caller("gcc -O2 -fsanitize=address");
}

static void a_caller_is_seen_beyond_a_large_frame(void **state)
{
    struct patch_result seen;
    values_start(BUILD);
    struct point point = {find_call("look_up_beside", "look_up", 0),
                          find_call("look_up_in_frames", "look_up_beside", 0),
                          ARGUMENT_REGISTERS[0], 4};
    run_patched("f3", (struct patch){point, PATCH_PROBE}, &seen);
    assert_int_equal(seen.hits, 1);
    assert_int_equal(seen.low, 3);
}

/* The call has ended, but its return address still lies in the next one's frame. */
static void an_old_return_address_is_no_caller(void **state)
{
    struct patch_result seen;
    values_start("gcc -O1");
    place_t start = image_find_function(program_executable(rig.target->program)->image, "look_up");
    struct point point = {start, find_call("look_up_twice", "look_up", 1), ARGUMENT_REGISTERS[0],
                          4};
    run_patched("o123", (struct patch){point, PATCH_PROBE}, &seen);
    assert_int_equal(seen.hits, 1);
    assert_int_equal(seen.high, 2);
}

static void the_next_run_is_unpatched(void **state)
{
    static const enum run_mode modes[] = {RUN_PATCHED, RUN_STEPPED, RUN_TRACED};
    struct patch_result seen;
    values_start(BUILD);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_int_equal(
            run_patched("i9", (struct patch){index_point(), PATCH_SET, 8, 99, 1}, &seen),
            OUTCOME_PASSED);
        rig_expect(modes[i], "i9", "heap-buffer-overflow", "look_up");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_probe_sees_the_range_and_changes_nothing),
        rig_test(norms_come_from_the_passing_runs_that_reach_the_point),
        rig_test(a_passing_run_crashes_on_a_number_copes_with_it_or_ignores_it),
        rig_test(a_repair_cures_only_if_the_run_comes_past_the_fault),
        rig_test(a_repair_that_makes_the_parser_give_up_is_no_cure),
        rig_test(a_repair_that_never_acts_is_no_cure),
        rig_test(the_repair_that_a_cause_offers_cures_it),
        rig_test(a_patch_with_a_caller_acts_only_under_it),
        rig_test(a_caller_is_seen_beyond_a_large_frame),
        rig_test(an_old_return_address_is_no_caller),
        rig_test(the_next_run_is_unpatched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
