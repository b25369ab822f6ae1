#include "explain/thrown_text.h"

#include "base/file.h"
#include "base/text.h"

static void put_frame(const char *before, const struct source_frame *frame, bytes_t *text)
{
    if (frame->file && frame->line)
        text_append(text, "%s at %s:%d", before, path_name(frame->file), frame->line);
    else
        text_append(text, "%s in %s", before, frame->function);
}

void thrown_tell(const struct cause *cause, const struct crash *crash, struct program *program,
                 bytes_t *text)
{
    bool is_exception = crash_is_thrown(crash) && !crash_is(crash, KIND_PANIC);
    AUTO_VEC own_frames_t frames = crash_own_frames(crash, program, cause->depth);
    if (!frames.count)
        return;
    put_frame(is_exception ? "An exception is thrown" : "The program panics", frames.items[0],
              text);
    if (frames.count > 1)
        put_frame(", for the call", *vec_last(&frames), text);
    if (is_exception)
        text_append(text, crash_is(crash, KIND_UNCAUGHT)
                              ? ", and in the end nothing catches it."
                              : ", and the program stops itself while it handles that.");
    else if (*crash->message)
        text_append(text, ", saying \"%s\".", crash->message);
    else
        text_append(text, ".");
}
