/* An ELF file: its sections, symbols and debug information. Addresses are those of the file. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"

#include <elfutils/libdwfl.h>

struct range {
    uint64_t start, end;
};

typedef VEC(struct range) ranges_t;

struct section {
    uint64_t start, end;
    const uint8_t *bytes;
    const char *name;
    bool is_code;
};

struct symbol {
    uint64_t start, end;
    const char *name;
};

/* One range of a DWARF compilation unit. */
struct unit {
    uint64_t start, end;
    Dwarf_Die die;
};

/* Read-only once open, but libdw is not thread-safe: `dwarf` needs a lock. */
struct image {
    Dwfl *session;
    Elf *elf;
    Dwarf *dwarf; /* NULL without debug information; may come from a separate file */
    struct range extent;
    bool is_dynamic;
    bool is_32_bit;               /* then it serves only to name addresses */
    VEC(struct section) sections; /* those that are loaded and have bytes */
    VEC(struct symbol) functions; /* these four are sorted by start */
    VEC(struct symbol) variables;
    VEC(struct unit) units;
    struct map imports;          /* a GOT slot's address to its symbol's name */
    VEC(const char *) undefined; /* the names of the symbols that it needs */
};

/* Fails for anything but an x86-64 or i386 executable or shared library. */
struct error *image_open(const char *path, struct image **ret);
void image_destroy(struct image *image);

/* Each returns NULL if nothing holds the address. */
const struct range *ranges_find(const ranges_t *sorted, uint64_t address);
const struct section *image_section_at(const struct image *image, uint64_t address);
const struct symbol *image_function_at(const struct image *image, uint64_t address);
const struct symbol *image_variable_at(const struct image *image, uint64_t address);
const struct unit *image_unit_at(const struct image *image, uint64_t address);
/* The `size` bytes at `address`, or NULL. */
const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t size);
/* The address that the constant pointer at `address` has once it is loaded; 0 if none is known. */
uint64_t image_pointer(const struct image *image, uint64_t address);

/* The name of the function that a call to `address` runs, through the PLT too, or NULL. */
const char *image_callee_name(const struct image *image, uint64_t address);
/* The address of a function, or 0. */
uint64_t image_find_function(const struct image *image, const char *name);
/* Whether it defines or imports a function whose name starts with `prefix`. */
bool image_mentions(const struct image *image, const char *prefix);
bool image_has_string(const struct image *image, const char *text);
