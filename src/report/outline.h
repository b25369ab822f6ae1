/* All that is known of one bug, as lines that the terminal and Markdown each set in their way. */
#pragma once

#include "report/report.h"

enum line_kind {
    LINE_HEADING,
    LINE_FACT, /* a label and its value */
    LINE_PROSE,
    LINE_POINT, /* an item of a list */
    /* The rest are preformatted. */
    LINE_CODE,
    LINE_SOURCE, /* the program's text at the frame above */
    LINE_MARKS,  /* points at parts of the line above */
};

struct line {
    enum line_kind kind;
    char *text;        /* inert as text_line() makes it, but not safe as markup */
    const char *label; /* of a fact */
};

typedef VEC(struct line) outline_t;

/* Leaves out the title, and the sections of which nothing is known. Release the result with
 * outline_free(). */
outline_t outline_of(const struct report *report, const json_t *group);
/* The same for a reader who has only this page: with versions, source and the input, and without
 * what concerns the grouping. */
outline_t outline_brief(const struct report *report, const json_t *group);
void outline_free(outline_t *outline);
