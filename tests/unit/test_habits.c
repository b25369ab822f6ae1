/* Whatever a target does to its surroundings, its run gets a result, and the next is unharmed. */
#include "support/rig.h"
#include "target/process.h"

#include <unistd.h>

#define HABITS " -g -O0 -w main.c habits.c -o \"$OUT\""
#define ASAN "clang -fsanitize=address" HABITS
#define PLAIN "gcc" HABITS

static const struct habit {
    const char *name;
} habits[] = {
    {"many_threads"},
    {"forks"},
    {"runs_a_shell"},
    {"daemonizes"},
    {"closes_descriptors"},
    {"changes_directory"},
    {"blocks_signals"},
    {"suspends"},
    {"reraises"},
    {"is_interrupted"},
    {"floods"},
    {"removes_input"},
    {"replaces_input"},
};

static uint64_t trace_of_crash(enum run_mode mode)
{
    const struct run *run = rig_expect(mode, "crash", KIND_NULL, "crash");
    return graph_hash(&run->graph) + run->length;
}

static void the_crash_is_still_found(void **state)
{
    const char *input = ((const struct habit *)*state)->name;
    const char *const builds[] = {ASAN, PLAIN};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        rig_start(&(struct rig_spec){builds[i]});
        rig_step_everything();
        uint64_t before = trace_of_crash(RUN_TRACED);
        struct crash traced = rig_expect(RUN_TRACED, input, KIND_NULL, "crash")->crash;
        rig_expect(RUN_STEPPED, input, KIND_NULL, "crash");
        const struct run *plain = rig_run(RUN_PLAIN, input);
        assert_int_equal(plain->outcome, OUTCOME_CRASH);
        assert_true(crash_confirms(&plain->crash, &traced, rig.target->program));
        assert_int_equal(trace_of_crash(RUN_TRACED), before);
    }
}

static void a_signal_that_the_target_survives_is_no_crash(void **state)
{
    rig_start(&(struct rig_spec){ASAN});
    rig_expect_outcome(RUN_TRACED, "recovers", OUTCOME_PASSED);
    rig_expect_outcome(RUN_PLAIN, "recovers", OUTCOME_PASSED);
    rig_expect_both("recovers_then_aborts", KIND_ABORT, "recovers_then_aborts");
}

static void a_fault_is_caught_though_its_signal_is_blocked(void **state)
{
    rig_start(&(struct rig_spec){ASAN});
    rig_expect(RUN_TRACED, "divides_with_signals_blocked", KIND_DIVISION,
               "divides_with_signals_blocked");
}

static void a_childs_crash_counts_if_a_sanitizer_reports_it(void **state)
{
    rig_start(&(struct rig_spec){ASAN});
    rig_expect_both("child_crashes", KIND_NULL, "crash");
    rig_start(&(struct rig_spec){PLAIN});
    rig_expect_outcome(RUN_TRACED, "child_crashes", OUTCOME_PASSED);
    rig_expect_outcome(RUN_PLAIN, "child_crashes", OUTCOME_PASSED);
}

static void an_error_message_is_no_crash(void **state)
{
    rig_start(&(struct rig_spec){ASAN});
    rig_expect_outcome(RUN_TRACED, "talks_like_a_sanitizer", OUTCOME_PASSED);
    rig_expect_outcome(RUN_PLAIN, "talks_like_a_sanitizer", OUTCOME_PASSED);
}

static void a_flood_keeps_its_end(void **state)
{
    rig_start(&(struct rig_spec){ASAN});
    assert_true(run_printed(rig_run(RUN_TRACED, "floods"), "last words"));
    const struct run *run = rig_run(RUN_PLAIN, "floods");
    assert_true(run_printed(run, "last words") && run_printed(run, "AddressSanitizer: SEGV"));
    assert_in_range(run->output.count, 1, 1 << 20);
}

static void endless_runs_time_out(void **state)
{
    const char *const inputs[] = {"hangs", "loops", "floods_forever"};
    rig_start(&(struct rig_spec){PLAIN});
    uint64_t before = trace_of_crash(RUN_TRACED);
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        for (enum run_mode mode = RUN_TRACED; mode <= RUN_PLAIN; mode += RUN_PLAIN) {
            struct run_request request = {.mode = mode, .timeout = 0.05};
            assert_int_equal(rig_request(request, inputs[i])->outcome, OUTCOME_TIMEOUT);
        }
    assert_int_equal(rig_request((struct run_request){.block_limit = 1000}, "loops")->outcome,
                     OUTCOME_TIMEOUT);
    assert_int_equal(trace_of_crash(RUN_TRACED), before);
}

static void memory_is_limited(void **state)
{
    rig_start(&(struct rig_spec){PLAIN});
    rig_expect_outcome(RUN_TRACED, "eats_memory", OUTCOME_OOM);
    rig_expect_outcome(RUN_PLAIN, "eats_memory", OUTCOME_OOM);
    rig_expect_outcome(RUN_TRACED, "harmless", OUTCOME_PASSED);
}

static void every_thread_is_traced(void **state)
{
    rig_start(&(struct rig_spec){PLAIN});
    const struct run *run = rig_expect_outcome(RUN_TRACED, "four_threads", OUTCOME_PASSED);
    assert_int_equal(rig_calls(run, "spin"), 4);
    uint64_t length = run->length;
    assert_true(length > 4UL * AGENT_LANE_BLOCKS);
    assert_int_equal(rig_run(RUN_TRACED, "four_threads")->length, length);
    assert_int_equal(rig_calls(rig_run(RUN_TRACED, "forks"), "spin"), 1);
}

static uint64_t count_edges_with(const struct run *run, uint64_t hits)
{
    uint64_t count = 0;
    vec_each (edge, &run->graph)
        count += edge->hits == hits;
    return count;
}

/* The long run is the brief one with 10,000 times the rounds. Three in four take the branch. */
static void a_long_run_is_counted_exactly_in_bounded_memory(void **state)
{
    rig_start(&(struct rig_spec){PLAIN});
    const struct run *run = rig_run(RUN_TRACED, "runs_briefly");
    uint64_t every = count_edges_with(run, 4000), taken = count_edges_with(run, 3000),
             skipped = count_edges_with(run, 1000);
    assert_true(every && taken && skipped);
    uint64_t memory = process_memory(getpid());

    run = rig_expect_outcome(RUN_TRACED, "runs_long", OUTCOME_PASSED);
    assert_true(run->length > 100000000);
    assert_int_equal(count_edges_with(run, 40000000), every);
    assert_int_equal(count_edges_with(run, 30000000), taken);
    assert_int_equal(count_edges_with(run, 10000000), skipped);
    assert_true(process_memory(getpid()) < memory + (32 << 20));
}

static void scribbles_over_shared_memory_end_with_their_run(void **state)
{
    const char *const inputs[] = {"scribbles_ones", "scribbles_twos", "scribbles_high",
                                  "scribbles_ahead"};
    rig_start(&(struct rig_spec){PLAIN});
    uint64_t before = trace_of_crash(RUN_TRACED);
    uint64_t length = rig_run(RUN_TRACED, "runs_briefly")->length;
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        const struct run *run = rig_run(RUN_TRACED, inputs[i]);
        vec_each (edge, &run->graph)
            assert_in_range(edge_to(edge), 1, program_block_count(rig.target->program));
        assert_int_equal(rig_run(RUN_TRACED, "runs_briefly")->length, length);
        assert_int_equal(trace_of_crash(RUN_TRACED), before);
        assert_int_equal(rig_calls(rig_run(RUN_TRACED, "four_threads"), "spin"), 4);
    }
}

static void killing_the_fork_server_costs_one_run(void **state)
{
    rig_start(&(struct rig_spec){PLAIN});
    uint64_t before = trace_of_crash(RUN_TRACED);
    rig_expect_outcome(RUN_TRACED, "kills_parent", OUTCOME_ERROR);
    assert_int_equal(trace_of_crash(RUN_TRACED), before);
}

int main(void)
{
    struct CMUnitTest by_habit[COUNT_OF(habits)];
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        by_habit[i] = rig_row_test(the_crash_is_still_found, &habits[i]);
    const struct CMUnitTest others[] = {
        rig_test(a_signal_that_the_target_survives_is_no_crash),
        rig_test(a_fault_is_caught_though_its_signal_is_blocked),
        rig_test(a_childs_crash_counts_if_a_sanitizer_reports_it),
        rig_test(an_error_message_is_no_crash),
        rig_test(a_flood_keeps_its_end),
        rig_test(endless_runs_time_out),
        rig_test(memory_is_limited),
        rig_test(every_thread_is_traced),
        rig_test(a_long_run_is_counted_exactly_in_bounded_memory),
        rig_test(scribbles_over_shared_memory_end_with_their_run),
        rig_test(killing_the_fork_server_costs_one_run),
    };
    return cmocka_run_group_tests(by_habit, NULL, NULL) +
           cmocka_run_group_tests(others, NULL, NULL);
}
