#include "fix/headers.h"

#include "base/text.h"
#include "report/format.h"

enum { WIDTH = 96 };

#define CAVEAT \
    "It is not a reviewed fix: read it before you take it. Apply it at the top of the sources, " \
    "with 'git apply' or 'patch -p1'."

/* Further lines are indented as far as `lead` is long. */
PRINTF_LIKE(3) static void add(bytes_t *header, const char *lead, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *raw = xvformat(format, list), *inert = text_line(raw);
    va_end(list);
    int indent = (int)strlen(lead);
    for (const char *text = inert; *text; lead = "") {
        size_t room = WIDTH - indent;
        const char *space = strlen(text) > room ? memrchr(text, ' ', room) : NULL;
        size_t length = space ? (size_t)(space - text) : strlen(text);
        text_append(header, "# %*s%.*s\n", indent, lead, (int)length, text);
        text += length + (space != NULL);
    }
}

static void add_gap(bytes_t *header)
{
    text_append(header, "#\n");
}

char *header_of_patch(const json_t *bug, const json_t *patch)
{
    bytes_t header = {0};
    add(&header, "", "%s: %s", document_string(bug, "id"), document_string(bug, "title"));
    add_gap(&header);
    add(&header, "", "%s", document_string(json_object_get(bug, "diagnosis"), "text"));
    add_gap(&header);
    add(&header, "Change: ", "%s.", document_string(patch, "summary"));
    add(&header, "Tested: ", "it builds, and 'igor verify' accepts it. %s",
        document_string(patch, "tried"));
    size_t index;
    const json_t *id;
    json_array_foreach (json_object_get(patch, "cures"), index, id)
        add(&header, "", "It also cures %s.", json_string_value(id));
    add_gap(&header);
    add(&header, "", "This is a tested proposal from igor " IGOR_VERSION ". " CAVEAT);
    vec_push(&header, '\n');
    return text_finish(&header);
}

char *header_of_all(const json_t *bugs, const json_t *patches)
{
    bytes_t header = {0};
    size_t index;
    const json_t *bug;
    json_array_foreach (bugs, index, bug) {
        const char *id = document_string(bug, "id");
        AUTO_FREE char *lead = xformat("%s: ", id);
        add(&header, lead, "%s. Change: %s.", document_string(bug, "title"),
            document_string(json_object_get(patches, id), "summary"));
    }
    add_gap(&header);
    add(&header, "Tested: ",
        "these build together, and 'igor verify' accepts that build for each "
        "of the bugs.");
    add_gap(&header);
    add(&header, "", "This is a tested proposal from igor " IGOR_VERSION ". " CAVEAT);
    vec_push(&header, '\n');
    return text_finish(&header);
}
