/* What a target printed, as lines that a parser may cut up. */
#pragma once

#include "base/vec.h"

struct lines {
    char *text;
    strings_t all; /* they point into `text` */
};

/* A NUL becomes a space. */
struct lines lines_split(const bytes_t *output);
void lines_free(struct lines *lines);
bool lines_mention(const bytes_t *output, const char *words);
