/* A fork server's arguments are set when it starts, but each input may have its own extension. */
#include "agent/agent.h"

enum { ROOM = 1 << 18 }; /* twice the longest argument that Linux takes */

static char space[AGENT_INPUT_MASK + ROOM], *room;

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

void suffix_apply(char *path, char **argv)
{
    size_t length = length_of(path);
    room = space + ((AGENT_INPUT_ADDRESS - (uintptr_t)space) & AGENT_INPUT_MASK);
    /* The array itself changes, since a runtime may have noted its address before main(). */
    for (char *next = room; *argv; argv++) {
        /* A word such as "other,PATH" must not start at the address that is not watched. */
        char *start = next + !same_bytes((const uint8_t *)*argv, (const uint8_t *)path, length);
        char *end = **argv ? rewrite(*argv, path, start) : NULL;
        if (end) {
            *argv = start;
            next = end;
        }
    }
    copy_text(path + length, shared->suffix, AGENT_PATH_SIZE - length);
}
