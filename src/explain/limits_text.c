#include "base/text.h"
#include "explain/writer.h"

#include <inttypes.h>

static void put_origin(struct writer *writer, const char *subject, enum side side)
{
    each_link (link, writer->cause)
        if (link->side == side && link->kind == LINK_READ) {
            writer->has_bytes = true;
            return put(writer, " %s depends on byte %u of the input.", subject, link->offset);
        }
}

static void tell_loop(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct crash *crash = writer->crash;
    if (!crash->is_in_loop) {
        put_quote(writer, "When its time is up, the run is in a call at ",
                  (struct spot){crash->frames[0]});
        return put(writer, cause->rounds_left == ROUNDS_ENDLESS
                               ? ", which waits with no time limit."
                               : ". No loop was seen to go round there.");
    }
    put_quote(writer, "The loop at ", (struct spot){crash->frames[0]});
    put(writer, " does not end in time.");
    if (!cause->rounds_left)
        return put(writer, " Whether it is slow or endless was not seen.");
    if (cause->rounds_left == ROUNDS_ENDLESS) {
        put(writer, " It looks endless: while it was watched, no counter came nearer to a "
                    "limit that it is tested against.");
        return put_origin(writer, "Its test", SIDE_NUMBER);
    }
    put_quote(writer, " It looks slow, not endless: a counter nears its limit in the test at ",
              (struct spot){cause->arrival});
    put(writer, ", and at that pace needs about %.2g more rounds.", (double)cause->rounds_left);
    put_origin(writer, "The counter", SIDE_NUMBER);
    put_origin(writer, "The limit", SIDE_LIMIT);
}

static void tell_memory(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct crash *crash = writer->crash;
    if (!cause->block_size) {
        put_quote(writer, "Memory runs out while the loop at ", (struct spot){crash->frames[0]});
        return put(writer, " goes round. No one size was seen to be at fault.");
    }
    if (cause->block_size == UINT64_MAX)
        put(writer, "A size that does not fit in 64 bits");
    else
        put(writer, "A size of %" PRIu64 " bytes", cause->block_size);
    put_quote(writer, " is asked for at ", (struct spot){cause->chooser});
    if (cause->chooser != cause->arrival)
        put_quote(writer, ", and handed to the allocator at ", (struct spot){cause->arrival});
    put(writer, ".");
    put_origin(writer, "It", SIDE_SIZE);
}

void limits_tell(struct writer *writer)
{
    (writer->cause->flaw == FLAW_LOOP ? tell_loop : tell_memory)(writer);
}
