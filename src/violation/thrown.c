/* An exception or a panic ended the program. The crash's stack is already that of the first throw,
 * and its place says which bug it is: whoever calls that code, it lets the same thing out. */
#include "base/hash.h"
#include "base/text.h"
#include "run/bounded.h"
#include "violation/finder.h"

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
    TRY(bounded_run(runner, &(struct run_request){input, RUN_TRACED}, &run));
    if (run->outcome != OUTCOME_CRASH || !crash_is(&run->crash, crash->kind) ||
        !run->crash.frame_count)
        return NULL;
    cause->flaw = FLAW_THROWN;
    cause->violation.key =
        hash_number(position_of(program_own_frame(program, run->crash.frames[0])),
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

/* A routine that does nothing but throw speaks for its caller, and so does one like require(bool).
 */
static unsigned find_depth(const struct slice *slice)
{
    if (!throws_itself(slice->crash.frames[0], slice->program) || !slice->failed_test)
        return 1;
    return blame_depth(slice, slice->failed_test) +
           program_takes_flag(slice->program, value_place(slice, slice->failed_test));
}

static uint64_t identify(const struct crash *crash, const struct cause *cause,
                         struct program *program)
{
    AUTO_VEC own_frames_t frames = crash_own_frames(crash, program, cause->depth);
    /* Compilers merge a function's throws into one call, with no exact line. Their tests differ. */
    if (!frames.items[0]->column && cause->test && throws_itself(crash->frames[0], program))
        return cause->test;
    uint64_t identity = 0;
    vec_each (frame, &frames)
        identity = hash_number(identity, position_of(*frame));
    return identity;
}

static struct error *examine_throw(struct finder *finder)
{
    struct cause *cause = finder->cause;
    uint64_t blocks = finder->run->length;
    AUTO(slice_free) struct slice slice;
    TRY(history_slice(finder->history, finder->run, &slice));
    if (!slice.values.count)
        return NULL;
    cause_examine(&slice, cause);
    cause->blocks = blocks;
    cause->depth = MAX(find_depth(&slice), 1);
    /* One check may serve several throws, but so may one catch: neither makes them one bug. */
    cause->candidate_count = cause->producer = cause->is_produced_in_bulk = 0;
    cause->violation = (struct violation){0};
    return NULL;
}

/* The history must end at the throw, so a first run finds out which one that is. */
static struct error *find_exception(struct runner *runner, const bytes_t *input,
                                    struct cause *cause)
{
    struct program *program = runner_target(runner)->program;
    struct finder finder = {.cause = cause};
    TRY(bounded_run(runner, &(struct run_request){input, RUN_TRACED}, &finder.run));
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
        TRY(examine_throw(&finder));
    cause->flaw = FLAW_THROWN;
    cause->violation.key =
        hash_number(identify(&crash, cause, program), handled ? position_of(handled) : 0);
    return NULL;
}

struct error *thrown_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                          struct cause *ret)
{
    return crash_is(crash, KIND_PANIC) ? find_panic(runner, input, crash, ret)
                                       : find_exception(runner, input, ret);
}
