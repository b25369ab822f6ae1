#include "triage/titles.h"

#include "base/hash.h"
#include "explain/documents.h"

static void set_title(json_t *bug, char *title)
{
    json_object_set_new(bug, "title", document_text(title));
    free(title);
}

void titles_add_cause(json_t *bug, const struct cause *cause, struct program *program)
{
    const struct fix *fix =
        cause->fix_count && cause->fixes[0].kind != FIX_OBJECT ? cause->fixes : NULL;
    const struct source_frame *frame = fix ? program_own_frame(program, fix->place) : NULL;
    const char *title = document_string(bug, "title");
    if (frame && fix->kind >= FIX_RESULT && fix->kind != FIX_BUFFER &&
        !strstr(title, frame->function))
        set_title(bug, xformat("%s, caused in %s", title, frame->function));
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
            if (map_get(&counts, hash_text(0, title)) < 2 || (!numbers && !line))
                continue;
            set_title(bug, numbers ? xformat("%s (%d)", title,
                                             (int)++*map_at(&given, hash_text(0, title)))
                                   : xformat("%s, line %lld", title, line));
        }
    }
}
