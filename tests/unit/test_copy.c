/* Holds the instrumented copy to what single-stepping the untouched program shows. */
#include "base/text.h"
#include "support/rig.h"
#include "support/stepper.h"

#include <inttypes.h>

enum { RSP = 4 };

struct build {
    char name[64]; /* the compiler and its options */
    bool has_asan;
};

static const struct module *executable(void)
{
    return program_executable(rig.target->program);
}

static const char *function_at(uint64_t address)
{
    const struct symbol *symbol = image_function_at(executable()->image, address);
    return symbol ? symbol->name : "?";
}

static const struct instruction *instruction_of(const struct true_step *step)
{
    const struct instruction *instruction = code_find(executable()->code, step->address);
    if (!instruction)
        fail_msg("%#" PRIx64 " in %s ran, but was not decoded", step->address,
                 function_at(step->address));
    return instruction;
}

/* A string instruction stops once for each round. */
static void drop_repeats(true_steps_t *steps)
{
    size_t kept = 0;
    vec_each (step, steps)
        if (!kept || step->address != steps->items[kept - 1].address ||
            instruction_of(step)->kind != INSTRUCTION_PLAIN)
            steps->items[kept++] = *step;
    steps->count = kept;
}

static void assert_same_path(const u64s_t *actual, const u64s_t *expected)
{
    for (size_t i = 0; i < MIN(actual->count, expected->count); i++)
        if (actual->items[i] != expected->items[i])
            fail_msg("item %zu is %#" PRIx64 " in %s, not %#" PRIx64 " in %s", i, actual->items[i],
                     function_at(actual->items[i]), expected->items[i],
                     function_at(expected->items[i]));
    assert_int_equal(actual->count, expected->count);
}

/* Without this, a copy of nothing would pass. */
static void check_all_but_data_is_copied(void)
{
    const struct module *module = executable();
    assert_non_null(code_find(module->code, image_find_function(module->image, "main")));
    vec_each (function, &module->own_functions) {
        const char *name = function_at(function->start);
        if (text_starts(name, "data_") != !code_find(module->code, function->start))
            fail_msg("%s is wrongly copied, or wrongly left out", name);
    }
}

static void check_block_starts(const true_steps_t *steps, bool has_asan)
{
    for (size_t i = 1; i < steps->count; i++) {
        const struct instruction *from = instruction_of(&steps->items[i - 1]),
                                 *to = instruction_of(&steps->items[i]);
        bool follows = !steps->items[i].is_arrival && to->address == from->address + from->length;
        bool is_sanitizers = has_asan && from->flags & (IS_CHECK | CALLS_RUNTIME);
        if ((!follows || instruction_is_branch(from)) && !is_sanitizers &&
            !(to->flags & STARTS_BLOCK))
            fail_msg("%#x leads to %#x in %s, which starts no block", from->address, to->address,
                     function_at(to->address));
    }
}

static void append_places(void *context, const uint32_t *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vec_push((u64s_t *)context, program_block_place(rig.target->program, blocks[i]));
}

static void check_trace(enum run_mode mode, const true_steps_t *steps)
{
    AUTO_VEC u64s_t expected = {0};
    AUTO_VEC u64s_t actual = {0};
    vec_each (step, steps)
        if (instruction_of(step)->flags & STARTS_BLOCK)
            vec_push(&expected, step->address);
    const struct run *run = rig_request(
        (struct run_request){.mode = mode, .sink = append_places, .sink_context = &actual}, "");
    assert_same_path(&actual, &expected);
    assert_int_equal(run->length, expected.count);
    assert_string_equal(run->crash.kind, "illegal-instruction");
    assert_int_equal(run->crash.frames[0], vec_last(steps)->address);
}

static bool is_recorded(const struct instruction *instruction)
{
    bool is_check_branch = instruction->flags & IS_CHECK && instruction->kind != INSTRUCTION_PLAIN;
    return instruction->kind != INSTRUCTION_PADDING && !is_check_branch;
}

typedef VEC(struct agent_step) steps_t;

static void append_steps(void *context, size_t thread, const struct agent_step *steps, size_t count)
{
    vec_append((steps_t *)context, steps, count);
}

/* Addresses differ between the two runs. What must not are the path, the stack's depth (unless ASan
 * aligns it), and the registers at the end, which hold a checksum of all the work. */
static void check_steps(const true_steps_t *steps, bool has_asan)
{
    AUTO_VEC steps_t actual = {0};
    rig_request((struct run_request){.mode = RUN_STEPPED,
                                     .sink_context = &actual,
                                     .step_sink = append_steps},
                "");
    assert_true(actual.count);
    const uint64_t *last = vec_last(&actual)->registers;
    for (int reg = 0; reg < 16; reg++)
        if (reg != RSP)
            assert_int_equal(last[reg], vec_last(steps)->registers[reg]);
    uint64_t stack_shift = last[RSP] - vec_last(steps)->registers[RSP];
    size_t count = 0;
    vec_each (expected, steps) {
        if (!is_recorded(instruction_of(expected)))
            continue;
        assert_true(count < actual.count);
        const struct agent_step *taken = &actual.items[count++];
        struct step step;
        assert_true(runner_locate(rig.runner, taken->resume, &step));
        assert_int_equal(step.instruction->address, expected->address);
        /* The agent's frames lie under a signal handler's. */
        const char *function = function_at(expected->address);
        if (!has_asan && !strstr("on_signal twice", function) && !text_starts(function, "leap"))
            assert_int_equal(taken->registers[RSP] - stack_shift, expected->registers[RSP]);
    }
    assert_int_equal(count, actual.count);
}

static void the_copy_runs_as_the_original(void **state)
{
    const struct build *build = *state;
    skip_without_ptrace();
    AUTO_FREE char *command =
        xformat("%s -g flow.c flow.cc flow.S -lstdc++ -o \"$OUT\"", build->name);
    rig_start(&(struct rig_spec){command});
    assert_null(rig.target->untraced_reason);
    check_all_but_data_is_copied();

    AUTO_VEC true_steps_t steps = {0};
    stepper_run(rig.path, executable()->image, &executable()->code->functions, &steps);
    drop_repeats(&steps);
    assert_string_equal(function_at(vec_last(&steps)->address), "finish");
    check_block_starts(&steps, build->has_asan);
    check_trace(RUN_TRACED, &steps);
    rig_step_everything();
    check_trace(RUN_STEPPED, &steps);
    check_steps(&steps, build->has_asan);
}

static void data_among_code_reads_the_same(void **state)
{
    const struct build *build = *state;
    AUTO_FREE char *command = xformat("%s -g text_data.c text_data.S -o \"$OUT\"", build->name);
    rig_start(&(struct rig_spec){command});
    assert_null(rig.target->untraced_reason);
    rig_step_everything();
    const enum run_mode modes[] = {RUN_PLAIN, RUN_TRACED, RUN_STEPPED, RUN_PATCHED};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const struct run *run = rig_expect_outcome(modes[i], "", OUTCOME_PASSED);
        if (run->status)
            fail_msg("read wrongly:\n%.*s", (int)run->output.count, run->output.items);
    }
    /* A table does not cost its function the tracing, unless it could be taken for code. */
    const struct run *run = rig_run(RUN_TRACED, "");
    assert_int_equal(rig_calls(run, "main"), 1);
    assert_int_equal(rig_calls(run, "returned_table"), 1);
}

int main(void)
{
    struct build builds[16];
    struct CMUnitTest tests[2 * COUNT_OF(builds)];
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        struct build *build = &builds[i];
        build->has_asan = i & 8;
        snprintf(build->name, sizeof build->name, "%s %s %s%s", i & 1 ? "clang" : "gcc",
                 i & 2 ? "-O2" : "-O0", i & 4 ? "-fno-pie -no-pie" : "-fpie -pie",
                 build->has_asan ? " -fsanitize=address" : "");
        tests[i] = rig_row_test(the_copy_runs_as_the_original, build);
        tests[COUNT_OF(builds) + i] = rig_row_test(data_among_code_reads_the_same, build);
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
