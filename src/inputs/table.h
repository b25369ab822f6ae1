/* Splits text into rows of fields. The dialect goes by the first line that is not blank:
 *
 * - igor's own header: tabs part the fields, and \t, \n and \\ are escapes. All else is literal.
 * - any other with a tab: the same, but fields may be quoted as in CSV, and are trimmed.
 * - if it and every other row have a semicolon outside quotes: CSV with semicolons.
 * - otherwise CSV. The commas of an AFL name in the first column need no quotes. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct table {
    const char *name; /* for messages */
    const char *at;
    char separator;
    bool literal;     /* neither quotes nor spaces are special */
    size_t line;      /* where the last row began */
    size_t next_line; /* the line of `at` */
};

/* Both strings must outlive the table. */
struct table table_begin(const char *text, const char *name);
const char *table_separator_name(const struct table *table);
/* Replaces `ret` with the next row that has any content. At the end, leaves it empty. */
struct error *table_next(struct table *table, strings_t *ret);
