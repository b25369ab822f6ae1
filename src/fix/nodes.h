/* Questions about the nodes of a function. The caller frees every `char *`. */
#pragma once

#include "fix/syntax.h"

typedef VEC(const struct node *) nodes_t;

/* NULL if there is none. A negative index counts from the last. */
const struct node *node_child(const struct node *node, int index);
/* Without brackets and casts. Accepts NULL. */
const struct node *node_bare(const struct node *node);
bool node_is(const struct node *node, enum node_kind kind, const char *name);
bool node_is_call(const struct node *node);
bool node_is_integer(const struct node *node);
bool node_is_pointer(const struct node *node); /* or an array */
bool node_holds(const struct node *outer, const struct node *inner);

/* The node's text, on one line. */
char *node_source(const struct function *function, const struct node *node);
/* An expression that has the node's value before its statement runs, and no effect; or NULL. */
char *node_value(const struct function *function, const struct node *node);
/* The same, in brackets if an operator could tear it apart. */
char *node_operand(const struct function *function, const struct node *node);
/* Whether node_value() is `text`. */
bool node_reads(const struct function *function, const struct node *node, const char *text);
/* "image->" for `image->width`, and "" for a member of `this`; or NULL. */
char *node_owner(const struct function *function, const struct node *member);

/* The statement that holds it, before which another can go; or NULL. */
const struct node *node_statement(const struct node *node);
/* Whether each local variable in it can be named just before the statement. */
bool node_is_visible(const struct function *function, const struct node *node,
                     const struct node *statement);
/* The variable of this name that can be named there, or NULL. */
const struct node *node_find_variable(const struct function *function, const char *name,
                                      const struct node *statement);

/* What a declaration or a plain assignment gives a value to, and that value. Zeros for any other.
 */
struct assignment {
    const struct node *target, *value;
};

struct assignment node_assignment(const struct node *node);
/* The last assignment to `text` that stands before the offset. */
struct assignment node_last_assignment(const struct function *function, const char *text,
                                       size_t offset);
/* Whether it is a call that frees or closes something, or a `delete`. */
bool node_is_release(const struct node *node);

/* Appends the nodes that `suits` accepts on the position's line, the nearest to its column first.
 */
void nodes_on_line(const struct position *position, bool (*suits)(const struct node *),
                   nodes_t *ret);
/* The statement that the position's line is in, or NULL. */
const struct node *nodes_statement_at(const struct position *position);
