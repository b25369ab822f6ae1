#include "base/text.h"
#include "explain/writer.h"
#include "violation/leak.h"

#include <inttypes.h>

static void put_taking(struct writer *writer, const struct link *taking)
{
    AUTO(name_free) struct name name = names_find(&writer->namer, taking);
    const struct source_frame *frame =
        program_own_frame(writer->namer.program, taking->point.place);
    put(writer, " %s takes it", frame ? frame->function : "A function");
    if (name.text)
        put(writer, " as `%s`", name.text);
    put_spot(writer, " at ", (struct spot){taking->point.place});
    put(writer, ".");
}

void leak_tell(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct crash *crash = writer->crash;
    static const char *const losses[LOSS_COUNT][2] = {
        [LOSS_BRANCH] = {"The last reference is lost on the path that the test at ", " chooses"},
        [LOSS_CLEANUP] = {"The last reference is lost after the clean-up at ",
                          ", which frees other blocks"},
        [LOSS_THROWN] = {"The last reference is lost when the call at ", " does not return"},
        [LOSS_KEPT] = {"The pointer from ", " is the last reference, and is dropped"},
        [LOSS_OVERWRITTEN] = {"The last reference is overwritten at ", ""},
        [LOSS_ORPHANED] = {"The last reference lies in a block that is freed at ", ""},
    };
    if (cause->flaw != FLAW_LEAK) {
        put_quote(writer, "A block that is allocated at ", (struct spot){crash->frames[0]});
        return put(writer, " is never freed. Its references were not followed.");
    }
    const struct link *loss = cause->links, *allocation = &cause->links[cause->link_count - 1];
    put_spot(writer, "A block that is allocated at ", (struct spot){allocation->point.place});
    put(writer, " is never freed");
    if (cause->offset > 0)
        put(writer, ", nor %s the %" PRId64 " that it leads to", cause->offset == 1 ? "is" : "are",
            cause->offset);
    put(writer, ".");
    if (loss + 1 < allocation && loss[1].point.place != loss->point.place)
        put_taking(writer, loss + 1);
    put(writer, " %s", losses[loss->value % LOSS_COUNT][0]);
    put_quote(writer, "", (struct spot){loss->point.place});
    put(writer, "%s.", losses[loss->value % LOSS_COUNT][1]);
}
