/* A fork server's arguments and variables are set when it starts, but each input may have its own
 * extension. */
#include "agent/agent.h"

#include <unistd.h>

enum { ROOM = 1 << 18 }; /* twice the longest argument that Linux takes */

static char room[ROOM];

static size_t length_of(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

/* Writes the word, with the suffix after each `path`, at `out`. Returns the end of what it wrote,
 * or NULL if the word is to stay as it is. */
static char *rewrite(const char *word, const char *path, char *out)
{
    size_t path_length = length_of(path), suffix_length = length_of(shared->suffix);
    bool has_path = false;
    while (*word) {
        if (out + path_length + suffix_length + 1 >= room + ROOM)
            return NULL;
        if (!same_bytes((const uint8_t *)word, (const uint8_t *)path, path_length)) {
            *out++ = *word++;
            continue;
        }
        copy_bytes(out, path, path_length);
        copy_bytes(out + path_length, shared->suffix, suffix_length);
        out += path_length + suffix_length;
        word += path_length;
        has_path = true;
    }
    *out = '\0';
    return has_path ? out + 1 : NULL;
}

/* The array itself changes, since a runtime may have noted its address before main(). Returns where
 * the room is still free. */
static char *rewrite_all(char **words, const char *path, char *next)
{
    for (; words && *words; words++) {
        char *end = **words ? rewrite(*words, path, next) : NULL;
        if (end) {
            *words = next;
            next = end;
        }
    }
    return next;
}

void suffix_apply(char *path, char **argv)
{
    size_t length = length_of(path);
    if (!*shared->suffix)
        return;
    rewrite_all(environ, path, rewrite_all(argv, path, room));
    copy_text(path + length, shared->suffix, AGENT_PATH_SIZE - length);
}
