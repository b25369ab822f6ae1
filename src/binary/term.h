/* What a register holds, as an expression of the source. */
#pragma once

#include "binary/scope.h"

enum { TERM_SIZE = 96, TERM_INDEXES = 3 };

enum term_kind {
    TERM_UNKNOWN, /* some number, times `factor` */
    TERM_NUMBER,  /* the value of `text`, times `factor` */
    TERM_POINTER, /* the value of `text`, plus the offset and the indexes */
    TERM_ADDRESS, /* the address of `text`, plus the same */
};

struct term {
    enum term_kind kind;
    char text[TERM_SIZE];
    Dwarf_Die type; /* of `text` */
    const char *type_name;
    int64_t factor, offset;
    size_t index_count;
    struct term_index {
        char text[TERM_SIZE]; /* empty if it has no name */
        int64_t factor;
    } indexes[TERM_INDEXES];
};

static const struct term UNKNOWN_TERM = {.factor = 1};

struct term term_value(Dwarf_Die *variable);
struct term term_address(Dwarf_Die *variable, int64_t offset);
struct term term_shift(struct term term, int64_t offset);
struct term term_scale(struct term term, int64_t factor);
struct term term_add(struct term a, struct term b);
/* The variable, member or element that is exactly the `size` bytes at `address`. An index that has
 * no name is written "...". */
struct term term_load(struct term address, int64_t size);
/* Whether the term is the value of its text, and no more. */
bool term_is_plain(const struct term *term);
