#include "explain/sanitizer_text.h"

#include "base/text.h"
#include "explain/documents.h"

#include <inttypes.h>

static void put_origin(const struct cause *cause, const struct link *origin,
                       struct program *program, bytes_t *text)
{
    if (origin->kind != LINK_ALLOCATED)
        return document_put_place(text, " It comes from a local variable that starts at ", program,
                                  origin->point.place);
    if (cause->block_size)
        text_append(text, " It comes from offset %" PRId64 " of a block of %" PRIu64 " byte%s",
                    cause->offset, cause->block_size, text_plural(cause->block_size));
    document_put_place(
        text, cause->block_size ? ", allocated at " : " It comes from a block allocated at ",
        program, origin->point.place);
}

void sanitizer_tell_uninitialized(const struct cause *cause, const struct crash *crash,
                                  struct program *program, bytes_t *text)
{
    document_put_place(text, "A value that was never written is used at ", program,
                       crash->frames[0]);
    text_append(text, ".");
    if (cause->link_count)
        put_origin(cause, &cause->links[cause->link_count - 1], program, text);
    else if (crash->other)
        document_put_place(text, " MemorySanitizer says that it was created at ", program,
                           crash->other);
    else
        text_append(text, " It was not followed back from there");
    text_append(text, ".");
    if (cause->link_count < 2)
        return;
    bool is_call = cause->links[0].kind == LINK_RETURNED;
    document_put_place(text, is_call ? " The call at " : " The code at ", program,
                       cause->links[0].point.place);
    text_append(text, is_call ? " is handed the variable, and does not set it."
                              : " writes other parts of that memory, and leaves this gap.");
}

void sanitizer_tell_race(const struct crash *crash, struct program *program, bytes_t *text)
{
    static const char *const accesses[] = {"The access at ", "The read at ", "The write at "};
    bool is_deadlock = crash_is(crash, "lock-order-inversion");
    document_put_place(text,
                       is_deadlock ? "The lock at " : accesses[crash->access % COUNT_OF(accesses)],
                       program, crash->frames[0]);
    document_put_place(text,
                       is_deadlock ? " and that at " : " races with another thread's access at ",
                       program, crash->other);
    text_append(text, is_deadlock ? " take mutexes in conflicting orders." : ".");
    if (crash->lacks_lock)
        text_append(text, " The first holds no mutex, and the second does.");
}
