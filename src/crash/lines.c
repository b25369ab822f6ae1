#include "crash/lines.h"

struct lines lines_split(const bytes_t *output)
{
    struct lines lines = {xmemdup(output->items, output->count)};
    for (size_t i = 0; i < output->count; i++)
        if (!lines.text[i])
            lines.text[i] = ' ';
    for (char *rest = lines.text, *line; (line = strsep(&rest, "\n"));)
        vec_push(&lines.all, line);
    return lines;
}

void lines_free(struct lines *lines)
{
    free(lines->text);
    vec_free(&lines->all);
}

bool lines_mention(const bytes_t *output, const char *words)
{
    return output->count && memmem(output->items, output->count, words, strlen(words));
}
