#include "explain/limits_text.h"

#include "base/text.h"
#include "explain/documents.h"

#include <inttypes.h>

static void put_origin(bytes_t *text, const char *subject, const struct cause *cause,
                       enum side side)
{
    each_link (link, cause)
        if (link->side == side && link->kind == LINK_READ)
            return text_append(text, " %s depends on byte %u of the input.", subject, link->offset);
}

static void tell_loop(const struct cause *cause, const struct crash *crash, struct program *program,
                      bytes_t *text)
{
    if (!crash->is_in_loop) {
        document_put_place(text, "When its time is up, the run is in a call at ", program,
                           crash->frames[0]);
        return text_append(text, cause->rounds_left == ROUNDS_ENDLESS
                                     ? ", which waits with no time limit."
                                     : ". No loop was seen to go round there.");
    }
    document_put_place(text, "The loop at ", program, crash->frames[0]);
    text_append(text, " does not end in time.");
    if (!cause->rounds_left)
        return text_append(text, " Whether it is slow or endless was not seen.");
    if (cause->rounds_left == ROUNDS_ENDLESS) {
        text_append(text, " It looks endless: while it was watched, no counter came nearer to a "
                          "limit that it is tested against.");
        return put_origin(text, "Its test", cause, SIDE_NUMBER);
    }
    document_put_place(text,
                       " It looks slow, not endless: a counter nears its limit in the test at ",
                       program, cause->arrival);
    text_append(text, ", and at that pace needs about %.2g more rounds.",
                (double)cause->rounds_left);
    put_origin(text, "The counter", cause, SIDE_NUMBER);
    put_origin(text, "The limit", cause, SIDE_LIMIT);
}

static void tell_memory(const struct cause *cause, const struct crash *crash,
                        struct program *program, bytes_t *text)
{
    if (!cause->block_size) {
        document_put_place(text, "Memory runs out while the loop at ", program, crash->frames[0]);
        return text_append(text, " goes round. No one size was seen to be at fault.");
    }
    if (cause->block_size == UINT64_MAX)
        text_append(text, "A size that does not fit in 64 bits");
    else
        text_append(text, "A size of %" PRIu64 " bytes", cause->block_size);
    document_put_place(text, " is asked for at ", program, cause->chooser);
    if (cause->chooser != cause->arrival)
        document_put_place(text, ", and handed to the allocator at ", program, cause->arrival);
    text_append(text, ".");
    put_origin(text, "It", cause, SIDE_SIZE);
}

void limits_tell(const struct cause *cause, const struct crash *crash, struct program *program,
                 bytes_t *text)
{
    (cause->flaw == FLAW_LOOP ? tell_loop : tell_memory)(cause, crash, program, text);
}
