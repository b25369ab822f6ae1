/* The structures and classes of a module, from DWARF. A unit may only declare one that another
 * defines, so they go by name. Not thread-safe. */
#pragma once

#include "binary/scope.h"

struct record_type {
    char *name;   /* without namespaces and template arguments */
    int64_t size; /* 0 if the name has no definition, or several: then nothing is known of it */
    Dwarf_Die die;
    bool is_polymorphic; /* it starts with a pointer to a table of virtual functions */
};

struct records;

struct records *records_create(const struct image *image);
void records_destroy(struct records *records);

/* Each returns NULL unless there is one whose layout is known. It lasts as long as `records`. */
const struct record_type *records_find(struct records *records, Dwarf_Die *type);
/* What a pointer or a reference leads to, or a reference to a pointer. */
const struct record_type *records_find_target(struct records *records, Dwarf_Die *type);
/* The class whose table of virtual functions holds the address. */
const struct record_type *records_find_class(struct records *records, uint64_t address);

/* Also for the records of two modules. */
static inline bool records_are_same(const struct record_type *a, const struct record_type *b)
{
    return a && b && !strcmp(a->name, b->name);
}

/* Whether an object of type `whole` is also a `part`: that is itself, a base class, its first
 * member, or a structure that spells out the same first members. */
bool records_is_a(struct records *records, const struct record_type *whole,
                  const struct record_type *part);
/* Whether the two may mean the same member by the byte at `offset`. */
bool records_agree(struct records *records, const struct record_type *a,
                   const struct record_type *b, int64_t offset);

/* Whether the byte lies in a union. */
bool records_is_variant(struct records *records, const struct record_type *type, int64_t offset);

/* How one source frame names an object of type `real` that is taken for a `held`. */
struct typing {
    bool takes_held, takes_other; /* a parameter is a `held`; or may be the object, and is not */
    bool returns_held;
    int line; /* of the last local `held` that is declared up to the frame's line, or 0 */
    /* What the last local points to that has the object's size, or else the result; or NULL. */
    const struct record_type *fit;
    int fit_line;
};

struct mistaking {
    const struct record_type *real, *held;
    int64_t size; /* of the object's block, or 0 */
};

/* `level` counts the frames at the address from the innermost, and `line` is that frame's. */
struct typing records_find_typing(struct records *records, uint64_t address, unsigned level,
                                  int line, struct mistaking types);
