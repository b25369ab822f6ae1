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

static bool add_function(json_t *bug, const char *verb, place_t place, struct program *program)
{
    const struct source_frame *frame = program_own_frame(program, place);
    const char *title = document_string(bug, "title");
    if (!frame || names(title, frame->function))
        return false;
    set_title(bug, xformat("%s, %s in %s", title, verb, frame->function));
    return true;
}

void titles_add_cause(json_t *bug, const struct cause *cause, struct program *program)
{
    const struct candidate *first = cause->candidates;
    /* The top of a leak's stack is mostly an allocator's wrapper. */
    const struct source_frame *loss =
        cause->flaw == FLAW_LEAK ? program_own_frame(program, cause->violation.place) : NULL;
    if (loss)
        return set_title(bug, xformat(KIND_LEAK " in %s", loss->function));
    bool is_kept = cause->candidate_count && first->action == ACTION_KEEP;
    if ((cause->violation.kind || is_kept) &&
        add_function(bug, "caused", cause->violation.place ?: first->place, program))
        return;
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++)
        if (link->kind == LINK_FREED)
            add_function(bug, "freed", link->point.place, program);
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
