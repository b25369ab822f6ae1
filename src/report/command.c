#include "report/command.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"

/* Store version 1 kept the whole command, with the folder's path of that time in one word. */
static char *relocate(const char *command, const char *inner, const char *folder)
{
    const char *end = strstr(command, inner), *start = end;
    if (!end)
        return xstrdup(command);
    const char *after = end + strcspn(end, " '");
    char opening = *after == '\'' ? '\'' : ' ';
    while (start > command && start[-1] != opening)
        start--;
    start += strcspn(start, "/");
    AUTO_FREE char *word = text_shell_word(folder);
    const char *quote = opening == '\'' ? "'" : "";
    if (start >= end || (text_starts(start, folder) && start + strlen(folder) + 1 == end))
        return xstrdup(command);
    return xformat("%.*s%s%s%s/%s", (int)(start - command), command, quote, word, quote, end);
}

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
        const char *inner = document_string(reproducer, "path"),
                   *stored = document_string(reproducer, "command");
        if (!pieces && !*stored)
            continue;
        AUTO_FREE char *command =
            pieces ? join(pieces, inner, real ?: folder) : relocate(stored, inner, real ?: folder);
        json_object_set_new(reproducer, "command", document_text(command));
    }
}
