#include "report/command.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"

static char *join(const json_t *pieces, const char *inner, const char *folder)
{
    AUTO_FREE char *path = path_join(folder, inner), *word = text_shell_word(path);
    bytes_t command = {0};
    size_t index;
    const json_t *piece;
    json_array_foreach (pieces, index, piece)
        text_append(&command, "%s%s", index ? word : "", json_string_value(piece) ?: "");
    return text_finish(&command);
}

void command_locate(json_t *bugs, const char *folder)
{
    AUTO_FREE char *real = realpath(folder, NULL);
    size_t index;
    json_t *bug;
    json_array_foreach (bugs, index, bug) {
        json_t *reproducer = json_object_get(bug, "reproducer");
        const json_t *pieces = json_object_get(reproducer, COMMAND_PIECES);
        if (!pieces)
            continue;
        AUTO_FREE char *command = join(pieces, document_string(reproducer, "path"), real ?: folder);
        json_object_set_new(reproducer, "command", document_text(command));
    }
}
