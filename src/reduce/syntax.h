/* What most text formats share: lines, brackets, quotes, tags and words. It runs nothing, and any
 * bytes will do, since a fuzzer's text is seldom well formed. */
#pragma once

#include "elf/image.h"

/* Where a text is split, apart from at the end of a line. Brackets are never split. */
enum grain {
    GRAIN_STATEMENT, /* after an element of markup */
    GRAIN_CLAUSE,    /* after a semicolon or a comma too */
    GRAIN_WORD,      /* after blanks too */
    GRAIN_TOKEN,     /* after each name, number, sign or pair of brackets */
};

enum nest_kind { NEST_BRACKETS, NEST_QUOTES, NEST_TAG, NEST_ELEMENT };

/* An opener, what it holds, and its closer. */
struct nest {
    struct range outer, inner;
    enum nest_kind kind;
    unsigned depth; /* of what it holds, from 1 */
};

typedef VEC(struct nest) nests_t;

/* Each of these replaces `ret`, in the order of the text. */

void syntax_lines(const bytes_t *text, ranges_t *ret);
void syntax_nests(const bytes_t *text, nests_t *ret);
/* The pieces of what lies `depth` nests deep. Returns false if nothing lies that deep or deeper.
 * Only a statement takes its line's end along, and no finer piece is a whole line. */
bool syntax_pieces(const bytes_t *text, enum grain grain, unsigned depth, ranges_t *ret);
/* What to delete to leave only what a nest holds, such as `f(` and `)`. */
void syntax_wrapping(const bytes_t *text, const struct nest *nest, ranges_t *ret);

/* How many decimal numbers are the offset of a line of the text, as in a table of contents. */
size_t syntax_count_offsets(const bytes_t *text);
/* Lowers those numbers for the deletion of these ranges, which is yet to come. Each keeps its
 * width. */
void syntax_mend_offsets(bytes_t *text, const struct range *cuts, size_t count);
