/* One function of a C or C++ file, as a tree over that file's text. */
#pragma once

#include "fix/libclang.h"
#include "fix/proposals.h"

enum node_kind {
    NODE_OTHER,
    NODE_FUNCTION,
    NODE_VARIABLE, /* its declaration, with any initial value as the last child */
    NODE_NAME,
    NODE_MEMBER, /* with no child, of `this` */
    NODE_CALL,   /* the callee comes first */
    NODE_NUMBER,
    NODE_STRING,
    NODE_UNARY,
    NODE_INDEX,
    NODE_BINARY, /* assignments too */
    NODE_CHOICE,
    NODE_WRAPPER, /* brackets, or a cast */
    NODE_SIZEOF,
    NODE_NEW,
    NODE_DELETE,
    NODE_THROW,
    NODE_BLOCK,
    NODE_LABEL, /* or a case */
    NODE_IF,
    NODE_SWITCH,
    NODE_LOOP,
    NODE_DO,
    NODE_GOTO,
    NODE_BREAK,
    NODE_RETURN,
    NODE_DECLARATIONS,
};

enum type_kind {
    TYPE_OTHER,
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_UNSIGNED,
    TYPE_SIGNED,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_RECORD
};

struct type {
    enum type_kind kind;
    int64_t size, element_size; /* in bytes, or 0 */
    struct clang_type clang;
};

struct node {
    enum node_kind kind;
    char *name;         /* of a variable, a member or a callee; or an operator. Never NULL */
    struct type type;   /* of a function, its result's */
    struct type holder; /* of a member */
    size_t start, end;
    bool is_spelled;     /* that text is the node, and not a macro that it is a part of */
    bool is_in_argument; /* of a macro */
    size_t declared_at;  /* where the name of a local variable, or of this one, is declared; or 0 */
    struct node *parent;
    VEC(struct node *) children;
    size_t number, next; /* in the function's list: its own, and the first after its descendants */
};

struct function {
    const char *file; /* relative to the root */
    const char *text; /* all of that file */
    struct node *root;
    VEC(struct node *) nodes; /* parents before their children */
};

/* Loops over a node and its descendants. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared */
#define each_node(name, function, top) \
    for (const struct node *const * \
             name##_at = (const struct node **)(function)->nodes.items + (top)->number, \
            *name; \
         name##_at < (const struct node **)(function)->nodes.items + (top)->next && \
         (name = *name##_at); \
         name##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A line of a function. */
struct position {
    const struct function *function; /* NULL if it was not found */
    size_t start, end;               /* of the line */
    size_t column;                   /* as an offset in the file */
    int line;
};

/* Keeps the files that it has parsed. Start one with only its tree and its notes set. */
struct parser {
    const struct source_tree *tree;
    strings_t *notes; /* gains the reason for each frame that is not found */
    VEC(struct parsed_file *) files;
};

void parser_free(struct parser *parser);
/* Finds the line of a frame's document, even if it has moved. The result lasts as long as `parser`.
 */
struct error *parser_find(struct parser *parser, const json_t *frame, struct position *ret);

struct field {
    char *name;
    struct type type;
};

typedef VEC(struct field) fields_t;

/* Appends the fields of the structure that holds a NODE_MEMBER, as far as that code may use them.
 */
void syntax_list_siblings(const struct node *member, fields_t *ret);
void fields_free(fields_t *fields);
/* As it is declared. The caller frees it. */
char *syntax_type_name(struct type type);
