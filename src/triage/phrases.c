#include "triage/phrases.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "explain/violation_text.h"

static const char *const FLAW_PHRASES[FLAW_COUNT] = {
    "a fault that could not be followed",
    "a NULL pointer",
    "an index, length or pointer out of range",
    "an error code used as an index",
    "a pointer that was never set",
    "memory that was freed",
    "a divisor of zero",
    "a failed test",
    "a wild pointer",
    "a loop that does not end in time",
    "a demand for too much memory",
    "a block whose last reference is lost",
    "an undefined operation",
    "memory that was never written",
    "a data race",
    "an exception or a panic",
};

const struct source_frame *frame_in(const struct crash *crash, struct program *program,
                                    unsigned depth)
{
    AUTO_VEC own_frames_t frames = crash_own_frames(crash, program, depth);
    return frames.count ? *vec_last(&frames) : NULL;
}

const struct source_frame *frame_at(const struct input *input, unsigned depth)
{
    return frame_in(&input->known->crash, input_program(input), depth);
}

char *phrase_frame(const struct source_frame *frame)
{
    if (!frame || !frame->file)
        return xstrdup(frame ? frame->function : "no own code");
    return xformat("%s (%s:%d)", frame->function, path_name(frame->file), frame->line);
}

/* A failed test is named, since the stack may show only an abort() that several tests share. */
char *phrase_flaw(const struct input *input)
{
    const struct cause *cause = input_cause(input);
    if (cause->stray.frame_count || cause->writer) {
        AUTO_FREE char *frame = phrase_frame(
            program_own_frame(input_program(input), cause->writer ?: cause->stray.frames[0]));
        return xformat("%s in %s",
                       cause->writer               ? "a wrong value written"
                       : cause->flaw == FLAW_FREED ? "a use of freed memory"
                                                   : "an access outside its object",
                       frame);
    }
    if (!cause->test)
        return xstrdup(FLAW_PHRASES[cause->flaw % FLAW_COUNT]);
    AUTO_FREE char *frame = phrase_frame(program_own_frame(input_program(input), cause->test));
    return xformat("a value that fails the test in %s", frame);
}

json_t *sentence(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvformat(format, list);
    va_end(list);
    return document_text(text);
}

const char *phrase_verb(const struct input *input, bool is_plural)
{
    switch (input->replay.outcome) {
    case OUTCOME_TIMEOUT:
        return is_plural ? "hang" : "hangs";
    case OUTCOME_OOM:
        return is_plural ? "run out of memory" : "runs out of memory";
    case OUTCOME_LEAK:
        return is_plural ? "leak a block allocated" : "leaks a block allocated";
    default:
        return is_plural ? "crash" : "crashes";
    }
}

char *phrase_place(const struct input *input, place_t place)
{
    return phrase_frame(program_own_frame(input_program(input), place));
}

char *phrase_violation(const struct input *input)
{
    const struct violation *violation = &input_cause(input)->violation;
    if (!violation->kind)
        return NULL;
    AUTO_FREE char *what = violation_text(violation),
                   *place = phrase_place(input, violation->place);
    return xformat("%s in %s", what, place);
}
