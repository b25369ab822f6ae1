#include "triage/titles.h"

#include "base/hash.h"
#include "explain/documents.h"
#include "store/store.h"

static void set_title(json_t *bug, char *title)
{
    json_object_set_new(bug, "title", document_text(title));
    free(title);
}

/* As a whole word: "parse" is not named by "parse_row". */
static bool names(const char *title, const char *function)
{
    size_t length = strlen(function);
    for (const char *at = title; length && (at = strstr(at, function)); at++)
        if (at > title && at[-1] == ' ' && strchr(" ,", at[length]))
            return true;
    return false;
}

static bool add_function(json_t *bug, const char *verb, struct spot spot, struct program *program)
{
    const struct source_frame *frame = program_frame(program, spot);
    AUTO_FREE char *function = frame ? document_short_name(frame->function) : NULL;
    const char *title = document_string(bug, "title");
    if (!frame || names(title, function))
        return false;
    set_title(bug, xformat("%s, %s in %s", title, verb, function));
    return true;
}

/* How many of the stack's top frames only pass on what they were given: an allocator's wrappers, or
 * a reader of bytes. */
static size_t count_shared(const json_t *bug, const struct cause *cause, struct program *program)
{
    const json_t *stack = json_object_get(bug, "stack");
    const struct source_frame *chooser = program_own_frame(program, cause->chooser);
    for (size_t i = 0; cause->chooser && chooser && i < json_array_size(stack); i++)
        if (!strcmp(chooser->function, document_string(json_array_get(stack, i), "function")))
            return i;
    if (cause->stray.frame_count)
        return 0;
    return strstr(document_string(bug, "kind"), "-free") &&
                   !strstr(document_string(bug, "kind"), "after") && cause->link_count
               ? cause->links->depth - 1U
               : cause->helpers;
}

void titles_add_cause(json_t *bug, const struct cause *cause, struct program *program)
{
    const struct violation *violation = &cause->violation;
    const struct source_frame *loss =
        cause->flaw == FLAW_LEAK ? program_own_frame(program, violation->place) : NULL;
    if (loss) {
        AUTO_FREE char *function = document_short_name(loss->function);
        return set_title(bug, xformat(KIND_LEAK " in %s", function));
    }
    json_object_set_new(bug, "title", document_title(bug, count_shared(bug, cause, program)));
    if (violation->kind &&
        add_function(bug, "caused", (struct spot){violation->place, violation->level}, program))
        return;
    each_link (link, cause)
        if (link->kind == LINK_FREED)
            add_function(bug, "freed", link->told, program);
}

void titles_make_distinct(json_t *bugs)
{
    for (int numbers = 0; numbers < 2; numbers++) {
        AUTO(map_free) struct map counts = {0};
        AUTO(map_free) struct map given = {0};
        size_t index;
        json_t *bug;
        json_array_foreach (bugs, index, bug)
            ++*map_at(&counts, hash_text(0, document_string(bug, "title")));
        json_array_foreach (bugs, index, bug) {
            const char *title = document_string(bug, "title");
            size_t depth = json_integer_value(json_object_get(bug, "depth"));
            json_int_t line = json_integer_value(
                json_object_get(json_array_get(json_object_get(bug, "stack"), depth - 1), "line"));
            if (!strcmp(document_string(bug, "kind"), KIND_LEAK))
                line = 0; /* it is the allocation's, and the title is of the loss */
            if (map_get(&counts, hash_text(0, title)) < 2 || (!numbers && !line))
                continue;
            set_title(bug, numbers ? xformat("%s (%d)", title,
                                             (int)++*map_at(&given, hash_text(0, title)))
                                   : xformat("%s, line %lld", title, line));
        }
    }
}
