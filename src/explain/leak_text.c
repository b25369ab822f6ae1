#include "explain/leak_text.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/diagnosis.h"
#include "explain/documents.h"
#include "explain/sources.h"
#include "store/store.h"
#include "violation/leak.h"

#include <inttypes.h>

enum { QUOTED_SIZE = 80 };

/* "parse.c:12 (`return -1;`)" */
static void put_place(bytes_t *text, struct program *program, place_t place, bool quotes)
{
    AUTO_JSON json_t *frame = document_frame(program, place);
    json_int_t line = json_integer_value(json_object_get(frame, "line"));
    const char *function = document_string(frame, "function");
    if (!line)
        return text_append(text, "0x%" PRIx64 "%s%s", place_address(place), *function ? " in " : "",
                           function);
    text_append(text, "%s:%lld", path_name(document_string(frame, "file")), line);
    if (quotes)
        sources_quote(frame);
    const char *source = document_string(frame, "source");
    if (*source && strlen(source) <= QUOTED_SIZE)
        text_append(text, " (`%s`)", source);
}

static void put_taking(bytes_t *text, struct program *program, const struct link *taking)
{
    AUTO_FREE char *name = diagnosis_name(taking, program);
    const struct source_frame *frame = program_own_frame(program, taking->point.place);
    text_append(text, " %s takes it", frame ? frame->function : "A function");
    if (name)
        text_append(text, " as `%s`", name);
    text_append(text, " at ");
    put_place(text, program, taking->point.place, false);
    text_append(text, ".");
}

void leak_text_tell(const struct cause *cause, const struct crash *crash, struct program *program,
                    bytes_t *text)
{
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
        text_append(text, "A block that is allocated at ");
        put_place(text, program, crash->frames[0], true);
        return text_append(text, " is never freed. Its references were not followed.");
    }
    const struct link *loss = cause->links, *allocation = &cause->links[cause->link_count - 1];
    text_append(text, "A block that is allocated at ");
    put_place(text, program, allocation->point.place, false);
    text_append(text, " is never freed");
    if (cause->offset > 0)
        text_append(text, ", nor %s the %" PRId64 " that it leads to",
                    cause->offset == 1 ? "is" : "are", cause->offset);
    text_append(text, ".");
    if (loss + 1 < allocation && loss[1].point.place != loss->point.place)
        put_taking(text, program, loss + 1);
    text_append(text, " %s", losses[loss->value % LOSS_COUNT][0]);
    put_place(text, program, loss->point.place, true);
    text_append(text, "%s.", losses[loss->value % LOSS_COUNT][1]);
}
