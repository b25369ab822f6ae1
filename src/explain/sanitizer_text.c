#include "base/text.h"
#include "explain/writer.h"

#include <inttypes.h>

static void put_origin(struct writer *writer, const struct link *origin)
{
    const struct cause *cause = writer->cause;
    if (origin->kind != LINK_ALLOCATED)
        return put_quote(writer, " It comes from a local variable that starts at ",
                         (struct spot){origin->point.place});
    if (cause->block_size)
        put(writer, " It comes from offset %" PRId64 " of a block of %" PRIu64 " byte%s",
            cause->offset, cause->block_size, text_plural(cause->block_size));
    put_quote(writer,
              cause->block_size ? ", allocated at " : " It comes from a block allocated at ",
              (struct spot){origin->point.place});
}

void sanitizer_tell_uninitialized(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct crash *crash = writer->crash;
    put_quote(writer, "A value that was never written is used at ",
              (struct spot){crash->frames[0]});
    put(writer, ".");
    if (cause->link_count)
        put_origin(writer, &cause->links[cause->link_count - 1]);
    else if (crash->other)
        put_quote(writer, " MemorySanitizer says that it was created at ",
                  (struct spot){crash->other});
    else
        put(writer, " It was not followed back from there");
    put(writer, ".");
    if (cause->link_count < 2)
        return;
    bool is_call = cause->links[0].kind == LINK_RETURNED;
    put_quote(writer, is_call ? " The call at " : " The code at ",
              (struct spot){cause->links[0].point.place});
    put(writer, is_call ? " is handed the variable, and does not set it."
                        : " writes other parts of that memory, and leaves this gap.");
}

void sanitizer_tell_race(struct writer *writer)
{
    const struct crash *crash = writer->crash;
    static const char *const accesses[] = {"The access at ", "The read at ", "The write at "};
    bool is_deadlock = crash_is(crash, "lock-order-inversion");
    put_quote(writer, is_deadlock ? "The lock at " : accesses[crash->access % COUNT_OF(accesses)],
              (struct spot){crash->frames[0]});
    put_quote(writer, is_deadlock ? " and that at " : " races with another thread's access at ",
              (struct spot){crash->other});
    put(writer, is_deadlock ? " take mutexes in conflicting orders." : ".");
    if (crash->lacks_lock)
        put(writer, " The first holds no mutex, and the second does.");
}
