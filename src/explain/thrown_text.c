#include "base/text.h"
#include "explain/writer.h"

void thrown_tell(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct crash *crash = writer->crash;
    bool is_exception = crash_is_thrown(crash) && !crash_is(crash, KIND_PANIC);
    struct spot owner = writer_stack(writer, cause->depth);
    put_spot(writer, is_exception ? "An exception is thrown at " : "The program panics at ",
             writer_stack(writer, 1));
    if (cause->depth > 1 && owner.place)
        put_spot(writer, ", for the call at ", owner);
    if (is_exception)
        put(writer, crash_is(crash, KIND_UNCAUGHT)
                        ? ", and in the end nothing catches it."
                        : ", and the program stops itself while it handles that.");
    else if (*crash->message)
        put(writer, ", saying \"%s\".", crash->message);
    else
        put(writer, ".");
}
