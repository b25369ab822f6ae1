#include "group/guess.h"

#include "base/hash.h"

static uint64_t line_of(const struct source_frame *frame)
{
    return source_line_key(frame, frame->id);
}

uint64_t guess_identity(const struct crash *crash, const struct cause *cause,
                        struct program *program)
{
    uint64_t identity = cause->violation.key ?: cause_reported_identity(crash, program);
    /* Where nothing was followed, nothing shows which callers are without fault. */
    bool goes_by_stack = !identity && !cause->flaw && crash_outcome(crash) == OUTCOME_CRASH &&
                         !crash_is(crash, KIND_STACK_OVERFLOW);
    return goes_by_stack ? crash_stack_hash(crash, program, SIZE_MAX) : identity;
}

uint64_t guess_line(const struct crash *crash, const struct cause *cause, struct program *program)
{
    AUTO_VEC own_frames_t frames =
        crash_own_frames(cause_fault(cause, crash), program, cause->depth);
    const struct source_frame *test = cause->test ? program_own_frame(program, cause->test) : NULL;
    uint64_t line = test ? line_of(test) : frames.count ? 0 : crash_hash(crash);
    /* Two tests on one line are told apart by the functions that they give up in. */
    if (test && frames.count && frames.items[0]->line &&
        strcmp(frames.items[0]->function, test->function) != 0)
        line = hash_text(line, frames.items[0]->function);
    /* A helper's lines are all one to its caller. */
    for (size_t i = test ? 1 : 0; i < frames.count; i++)
        line = hash_number(line, i < cause->helpers ? hash_text(0, frames.items[i]->function)
                                                    : line_of(frames.items[i]));
    return line;
}

uint64_t guess_flaw(const struct sample *sample)
{
    /* Garbage is NULL as often as not. */
    enum flaw flaw = sample->cause->flaw;
    return flaw == FLAW_WILD ? FLAW_NULL : flaw ?: hash_text(0, sample->crash->kind);
}

/* One violation may end in faults of any kind. */
static uint64_t fault_of(const struct sample *sample)
{
    return hash_number(sample->identity ?: sample->line,
                       sample->cause->violation.kind ? 0 : guess_flaw(sample));
}

/* How many callers seem at fault for an overrun depends on the round of the loop that it happens
 * in. So overruns with one whole stack, and no producer, get one line. */
static void level_overruns(samples_t *samples)
{
    AUTO(map_free) struct map lines = {0};
    for (int pass = 0; pass < 2; pass++)
        vec_each (sample, samples)
            if (sample->cause->flaw == FLAW_BOUNDS && !sample->cause->producer) {
                uint64_t *line =
                    map_at(&lines, crash_hash(cause_fault(sample->cause, sample->crash)));
                sample->line = *line = MAX(*line, sample->line);
            }
}

void guesses_find(samples_t *samples)
{
    level_overruns(samples);
    AUTO(map_free) struct map in_bulk = {0};
    AUTO(map_free) struct map producers = {0};
    vec_each (sample, samples) {
        if (sample->cause->producer)
            note_only(&producers, fault_of(sample), sample->cause->producer);
        if (sample->cause->is_produced_in_bulk)
            map_add(&in_bulk, fault_of(sample));
    }
    vec_each (sample, samples) {
        uint64_t fault = fault_of(sample);
        /* A producer that is not known is no evidence of another bug. */
        sample->producer = sample->cause->violation.kind || map_find(&in_bulk, fault)
                               ? 0
                               : sample->cause->producer ?: map_get(&producers, fault);
        sample->guess = hash_number(fault, sample->producer);
    }
}
