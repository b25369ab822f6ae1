/* Adds text to a proposal, laid out like the code around it. */
#pragma once

#include "fix/nodes.h"

/* Takes `text`. */
void edits_replace(struct proposal *proposal, const struct function *function, size_t start,
                   size_t end, char *text);
/* Puts lines before and after a statement, and braces round all if they are needed. Either list may
 * be NULL. */
void edits_surround(struct proposal *proposal, const struct function *function,
                    const struct node *statement, const strings_t *before, const strings_t *after);
/* Appends the lines of an `if` with this body. */
void edits_write_if(const struct function *function, const char *condition, const strings_t *body,
                    strings_t *ret);
/* Makes a statement the body of an `if`. */
void edits_make_conditional(struct proposal *proposal, const struct function *function,
                            const struct node *statement, const char *condition);
/* Where a statement ends, its semicolon included. */
size_t edits_end_of(const struct function *function, const struct node *statement);
/* "parse.c:12". The caller frees it. */
char *edits_name_place(const struct function *function, size_t offset);
