/* A run that skips the start-up is the same as one that does not. */
#include "base/hash.h"
#include "base/text.h"
#include "support/rig.h"

#define SLOW_START(rounds) " -g -O0 -w -DROUNDS=" #rounds " slow_start.c -o \"$OUT\""

static void hash_steps(void *context, size_t thread, const struct agent_step *steps, size_t count)
{
    uint64_t *hash = context;
    for (size_t i = 0; i < count; i++)
        *hash = hash_number(*hash, steps[i].resume);
}

static char *describe(struct run_request request, const char *input, bool skips)
{
    uint64_t steps = 0;
    request.always_graph = true;
    request.step_sink = request.mode == RUN_STEPPED ? hash_steps : NULL;
    request.sink_context = &steps;
    const struct run *run = rig_request(request, input);
    assert_int_equal(run->skipped_seconds > 0, skips);
    assert_true(run->took_input);
    return xformat(
        "%d %s at %lx, %lu blocks, graph %lx, tail %lx, steps %lx, %lu hits: %.*s", run->outcome,
        run->crash.kind, run->crash.frame_count ? run->crash.frames[0] : 0, run->length,
        hash_bytes(0, run->graph.items, run->graph.count * sizeof(struct edge)),
        hash_bytes(0, run->tail.items, run->tail.count * sizeof(uint32_t)), steps,
        request.results ? request.results->hits : 0, (int)run->output.count, run->output.items);
}

static const char *const inputs[] = {"pass", "crash", "loops", "p", "forks", "c", "l", "passes"};

/* The servers stay, so that both kinds of run have the same addresses. */
static void compare(struct run_request request, size_t count, bool skips)
{
    AUTO(strings_free) strings_t expected = {0};
    setenv("IGOR_ALWAYS_FORK", "1", 1);
    for (size_t i = 0; i < count; i++)
        vec_push(&expected, describe(request, inputs[i], false));
    unsetenv("IGOR_ALWAYS_FORK");
    for (size_t i = 0; i < 2 * count; i++) {
        AUTO_FREE char *seen = describe(request, inputs[i % count], skips);
        assert_string_equal(seen, expected.items[i % count]);
        assert_non_null(strstr(seen, "ready\n"));
    }
}

static void traces_are_whole(void **state)
{
    const struct rig_spec specs[] = {{"clang -fsanitize=address" SLOW_START(100000)},
                                     {"gcc" SLOW_START(10), .on_stdin = true}};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        rig_start(&specs[i]);
        compare((struct run_request){.block_limit = 1000000}, COUNT_OF(inputs), true);
    }
}

static void steps_are_whole(void **state)
{
    rig_start(&(struct rig_spec){"gcc" SLOW_START(10)});
    rig_step_everything();
    compare((struct run_request){.mode = RUN_STEPPED}, 2, true);
    rig_start(&(struct rig_spec){"gcc" SLOW_START(5000)});
    rig_step_everything();
    compare((struct run_request){.mode = RUN_STEPPED}, 1, false);
}

static void probe(const char *function, uint64_t hits, bool skips)
{
    const struct image *image = program_executable(rig.target->program)->image;
    struct patch patch = {{image_find_function(image, function), .size = 8}, PATCH_PROBE};
    struct patch_result result;
    const struct run *run = rig_request(
        (struct run_request){
            .mode = RUN_PATCHED, .patches = &patch, .results = &result, .patch_count = 1},
        "p");
    assert_int_equal(result.hits, hits);
    assert_int_equal(run->skipped_seconds > 0, skips);
}

static void a_patch_in_the_start_up_sees_it(void **state)
{
    rig_start(&(struct rig_spec){"gcc" SLOW_START(10)});
    rig_step_everything();
    for (int i = 0; i < 7; i++) {
        probe("twice", 1, true);
        probe("next_byte", 2, false);
    }
}

static void each_suffix_reaches_the_target(void **state)
{
    rig_start(&(struct rig_spec){"gcc" SLOW_START(10)});
    assert_true(rig_run(RUN_TRACED, "p")->skipped_seconds > 0);
    runner_set_suffix(rig.runner, ".png");
    const struct run *run = NULL;
    for (int i = 0; i < 10; i++) {
        run = rig_run(RUN_TRACED, "p");
        assert_true(run_printed(run, "input.png\n"));
    }
    assert_true(run->skipped_seconds > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(traces_are_whole),
        rig_test(steps_are_whole),
        rig_test(a_patch_in_the_start_up_sees_it),
        rig_test(each_suffix_reaches_the_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
