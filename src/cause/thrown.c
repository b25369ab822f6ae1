/* An exception or a panic ended the program. The crash's stack is already that of the first throw,
 * and its place says which bug it is: whoever calls that code, it lets the same thing out. */
#include "base/hash.h"
#include "base/text.h"
#include "cause/finder.h"

/* `a[i] + 1` can fail in two ways at one column. Other messages may quote the input. */
static uint64_t failed_check(const char *message)
{
    return text_starts(message, "attempt to ") ? hash_text(0, message) : 0;
}

/* Not by its function, which without debug information is whichever one it was inlined in. */
static uint64_t position_of(const struct source_frame *frame)
{
    return frame->file && frame->line
               ? hash_text((uint64_t)frame->line << 32 | (uint32_t)frame->column, frame->file)
               : frame->id;
}

static struct error *find_panic(struct runner *runner, const bytes_t *input,
                                const struct crash *crash, struct cause *cause)
{
    struct program *program = runner_target(runner)->program;
    const struct run *run;
    TRY(runner_run(runner, &(struct run_request){input, RUN_TRACED}, &run));
    if (run->outcome != OUTCOME_CRASH || !crash_is(&run->crash, crash->kind) ||
        !run->crash.frame_count)
        return NULL;
    cause->flaw = FLAW_THROWN;
    cause->identity = hash_number(position_of(program_own_frame(program, run->crash.frames[0])),
                                  failed_check(run->crash.message));
    return NULL;
}

/* Whether a `throw` of the project's own was reached, and not one in a library. */
static bool throws_itself(place_t place, struct program *program)
{
    const struct code *code = program_module_at(program, place)->code;
    const struct instruction *call = code ? code_find_over(code, place_address(place)) : NULL;
    const char *callee = call ? code_callee_name(code, call) : NULL;
    return callee && strstr(callee, "__cxa_throw") &&
           !program_source(program, place)->items->is_standard;
}

/* Whether the failed test is that of a routine like require(bool), whose caller did the comparing:
 * it is given a flag, or it is inlined and has only the branch. */
static bool tests_for_caller(const struct finder *finder, value_id test, struct program *program)
{
    const struct history *history = finder->history;
    const struct value *operands = value_at(history, test);
    const source_frames_t *branch = program_source(program, finder->cause->test);
    const struct source_frame *before = program_own_frame(program, finder->cause->test - 1);
    if (before && branch->count > 1 && !branch->items->is_standard &&
        !strcmp(before->function, branch->items[1].function))
        return true;
    if (operands->b && operands->a != operands->b)
        return false;
    for (value_id id = operands->a; id && value_at(history, id)->bits <= 1;
         id = value_at(history, id)->a) {
        if (!value_is(history, id, KIND(COMPUTED) | KIND(CAST) | KIND(RETURN)))
            return false;
        if (value_is(history, id, KIND(COMPUTED)) &&
            blame_depth(history, id) > blame_depth(history, test))
            return true;
    }
    return false;
}

/* A routine that does nothing but throw speaks for its caller. */
static unsigned find_depth(const struct finder *finder, struct program *program)
{
    if (!throws_itself(finder->run->crash.frames[0], program))
        return 1;
    vec_each (test, &finder->tests)
        if (value_place(finder->history, *test) == finder->cause->test)
            return blame_depth(finder->history, *test) + tests_for_caller(finder, *test, program);
    return 1;
}

static void examine_throw(struct finder *finder, struct program *program)
{
    struct cause *cause = finder->cause;
    cause->steps = finder->history->steps;
    cause->has_gap = finder->history->has_forgotten;
    blame_list_tests(finder->history, &finder->tests);
    condition_examine(finder);
    cause->depth = MAX(find_depth(finder, program), 1);
    /* One check may serve several throws, but so may one catch: neither makes them one bug. */
    cause->fix_count = cause->producer = cause->is_produced_in_bulk = 0;
    vec_free(&finder->tests);
}

/* The history must end at the throw, so a first run finds out which one that is. */
static struct error *find_exception(struct runner *runner, const bytes_t *input,
                                    struct cause *cause)
{
    struct program *program = runner_target(runner)->program;
    struct finder finder = {.cause = cause};
    TRY(runner_run(runner, &(struct run_request){input, RUN_TRACED}, &finder.run));
    if (finder.run->outcome != OUTCOME_CRASH || !finder.run->throw_number)
        return NULL;
    const struct crash crash = finder.run->crash;
    const struct source_frame *handled =
        finder.run->handled_throw ? program_own_frame(program, finder.run->handled_throw) : NULL;
    runner_stop_at_throw(runner, finder.run->throw_number);
    struct error *error = history_record(runner, input, &finder.run, &finder.history);
    runner_stop_at_throw(runner, 0);
    TRY(error);
    if (finder.history && finder.run->outcome == OUTCOME_CRASH && finder.run->throw_number &&
        finder.run->crash.frames[0] == crash.frames[0])
        examine_throw(&finder, program);
    cause->flaw = FLAW_THROWN;
    cause->identity = handled ? position_of(handled) : 0;
    AUTO_VEC own_frames_t frames = crash_own_frames(&crash, program, cause->depth);
    vec_each (frame, &frames)
        cause->identity = hash_number(cause->identity, position_of(*frame));
    return NULL;
}

struct error *thrown_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                          struct cause *ret)
{
    return crash_is(crash, KIND_PANIC) ? find_panic(runner, input, crash, ret)
                                       : find_exception(runner, input, ret);
}
