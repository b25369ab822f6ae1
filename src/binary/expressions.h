/* The numbers and pointers that code at one address can name, and how to read each from a running
 * target. Not thread-safe. */
#pragma once

#include "binary/term.h"

/* Plain data. One whose text is empty is not used. */
struct expression {
    char text[TERM_SIZE]; /* an expression, such as "image->width" */
    struct route route;
    int64_t element_size; /* of a pointer or an array, where void counts as 1; 0 for a number */
    int64_t array_size;   /* in bytes, or 0 */
};

typedef VEC(struct expression) expressions_t;

/* Source text, without spaces between a name's parts. */
struct mentions {
    const char *line;     /* only the pointers that it goes through are sure to be valid */
    const char *function; /* only the globals that it names are sure to be declared */
};

/* Appends the variables in scope, and the members that they lead to. */
void expressions_list(struct scope *scope, uint64_t address, struct mentions mentions,
                      expressions_t *ret);
