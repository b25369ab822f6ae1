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

enum { ROUTE_LOADS = 4 };

/* The way to a value. It starts from a register; with NO_REGISTER from the module's address, and
 * with FIRST_VECTOR from 0. Each load adds an offset and reads memory there, and one more offset is
 * added at the end. */
struct route {
    uint8_t reg, loads, size;
    bool is_signed;
    int64_t offsets[ROUTE_LOADS + 1];
};

/* False without debug information for the address. */
bool scope_open(const struct image *image, uint64_t address, struct scope *ret);

/* Goes out to the function that the innermost one is inlined in. False if it is not inlined. */
bool scope_leave(struct scope *scope);
/* The line that declares the local variable or parameter of this name, or 0 if none is in sight. */
int scope_declared_at(struct scope *scope, const char *name);
/* Whether the innermost function takes a pointer to a plain value of this size, that it may set. */
bool scope_takes_result(struct scope *scope, int64_t size);

/* These look at the registers as they are before the instruction at `address`. */
bool scope_find_register(struct scope *scope, uint64_t address, uint8_t reg, Dwarf_Die *ret);
/* Appends all such variables, also those of the callers that the function is inlined in. */
void scope_list_register(struct scope *scope, uint64_t address, uint8_t reg, dies_t *ret);
/* The route to a variable's address; or, if it has none and *ret_is_value is set, to its value. */
bool scope_find_route(struct scope *scope, uint64_t address, Dwarf_Die *variable, struct route *ret,
                      bool *ret_is_value);
/* The local or global variable that covers `where`, which lies `*ret_offset` bytes into it. */
bool scope_find_memory(struct scope *scope, uint64_t address, struct location where, Dwarf_Die *ret,
                       int64_t *ret_offset);

/* Whether it is a variable or a parameter, and has a name. */
bool die_is_variable(Dwarf_Die *die);
/* Whether a number of this type can be negative. */
bool die_is_signed(Dwarf_Die *type);
/* Whether the type is an integer, a character, a bool or an enumeration. */
bool die_is_integer(Dwarf_Die *type);
/* Without typedefs and qualifiers. `ret` may be `die`. */
bool die_type(Dwarf_Die *die, Dwarf_Die *ret);
/* In bytes, or 0 if that is not known. */
int64_t die_size(Dwarf_Die *type);
