/* What one line of C or C++ spells. Debug information knows a value by its place in memory and by a
 * column; this finds the expression that the reader sees there. Whatever is unclear gives nothing.
 */
#pragma once

#include "base/vec.h"

struct token {
    uint32_t start, length;
};

/* A zeroed one is empty. */
struct spelling {
    char *text;
    VEC(struct token) tokens; /* of the line, and of the next few while a bracket is open */
};

/* Tokens from `first` up to `end`. A zeroed one is none. */
struct span {
    size_t first, end;
};

/* `text` starts with the line, and may go on after it. */
void spelling_read(const char *text, size_t size, struct spelling *ret);
void spelling_free(struct spelling *line);

/* The expression as it was before the line ran, so `*p++` gives "*p". NULL if there is none, or it
 * calls or assigns. The caller frees it. */
char *spelling_text(const struct spelling *line, struct span span);
/* Whether it needs no brackets as an operand. */
bool spelling_is_primary(const char *expression);

/* The expression that a name from debug information stands for, such as `*out` for "out[0]",
 * `size` for "this->size", or `rows[i + 1]` for "rows[...]". */
struct span spelling_find(const struct spelling *line, const char *name);

/* These take the column, from 1, that a compiler gives an instruction. */
/* The member, element or target of a pointer that it reads or writes. */
struct span spelling_access(const struct spelling *line, int column);
struct span spelling_divisor(const struct spelling *line, int column);
/* Of a call: an argument from 0; the object of a method; what its result is assigned to; and the
 * one argument whose address is taken. */
struct span spelling_argument(const struct spelling *line, int column, size_t number);
struct span spelling_receiver(const struct spelling *line, int column);
struct span spelling_assignee(const struct spelling *line, int column);
struct span spelling_output(const struct spelling *line, int column);

/* Whether the column is in what a `return` gives back, outside any call's arguments or index. */
bool spelling_is_returned(const struct spelling *line, int column);
/* Whether the line has `return NAME;`. */
bool spelling_returns(const struct spelling *line, const char *name);
/* Whether the call at the column is of a function with this name, which may have scopes. */
bool spelling_calls(const struct spelling *line, int column, const char *function);
/* Whether the line has a statement that leaves its block. */
bool spelling_leaves(const struct spelling *line);

enum header {
    HEADER_NONE,
    HEADER_BRANCH, /* of `if` or `switch` */
    HEADER_LOOP,
};

/* The statement in whose brackets the column is. */
enum header spelling_header(const struct spelling *line, int column);

/* An access in parts: `a[i].x` has the pointer `a` and the index `i`; `p->x` and `*p` have `p`. */
struct access_parts {
    struct span pointer, index;
    bool is_member; /* straight through the pointer */
};

struct access_parts spelling_split(const struct spelling *line, struct span access);

/* Appends the names that an expression starts from: `a`, `i` and `n` for "a->b[i] + n". */
void spelling_list_roots(const char *expression, strings_t *ret);

enum change {
    CHANGE_NONE,
    CHANGE_LAST, /* once the line has used it, as in `p = p->next` or `*p++` */
    CHANGE_ANY,
};

/* Whether the line assigns to the expression, steps it, or hands out its address. */
enum change spelling_change(const struct spelling *line, const char *expression);
