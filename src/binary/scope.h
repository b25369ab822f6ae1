/* The variables that code at one address can name, and where they lie. Not thread-safe. */
#pragma once

#include "elf/image.h"

enum { MAX_SCOPES = 32 };

#define die_each(child, parent) \
    for (int status = dwarf_child(parent, child); !status; status = dwarf_siblingof(child, child))

typedef VEC(Dwarf_Die) dies_t;

struct scope {
    const struct image *image;
    Dwarf_Die dies[MAX_SCOPES]; /* from the unit inwards */
    int count;
    int function; /* the innermost one, inlined or not. Its callers' variables are out of sight */
};

/* An address: a register, or NO_REGISTER for the module's start, plus an offset. */
struct location {
    uint8_t reg;
    int64_t offset;
    /* Clang reaches the variables that ASan guards through a pointer that lies at that address. */
    bool is_indirect;
    int64_t inner_offset;
};

/* False without debug information for the address. */
bool scope_open(const struct image *image, uint64_t address, struct scope *ret);

/* These look at the registers as they are before the instruction at `address`. */
bool scope_find_register(struct scope *scope, uint64_t address, uint8_t reg, Dwarf_Die *ret);
/* Appends all such variables, also those of the callers that the function is inlined in. */
void scope_list_register(struct scope *scope, uint64_t address, uint8_t reg, dies_t *ret);
/* The local or global variable that covers `where`, which lies `*ret_offset` bytes into it. */
bool scope_find_memory(struct scope *scope, uint64_t address, struct location where, Dwarf_Die *ret,
                       int64_t *ret_offset);

/* Without typedefs and qualifiers. `ret` may be `die`. */
bool die_type(Dwarf_Die *die, Dwarf_Die *ret);
/* In bytes, or 0 if that is not known. */
int64_t die_size(Dwarf_Die *type);
