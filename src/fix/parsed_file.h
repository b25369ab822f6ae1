/* What parser.c and syntax.c share. */
#pragma once

#include "fix/syntax.h"

struct parsed_file {
    char *name; /* relative to the root */
    char *text;
    size_t size;
    void *unit, *handle; /* libclang's, of a translation unit that has the file; or NULL */
    VEC(struct function *) functions;
};

/* The function that holds the offset, or NULL. */
struct function *syntax_read_function(const struct parsed_file *file, size_t offset);
void syntax_destroy_function(struct function *function);
