/* The source's names for the values that instructions handle, from DWARF. Not thread-safe. */
#pragma once

#include "arch/x86_64/code.h"
#include "binary/records.h"

enum variable_role {
    VARIABLE_RESULT, /* what the instruction loads, or leaves in a register */
    VARIABLE_MEMORY, /* its memory operand */
    VARIABLE_OBJECT, /* the variable whose address it leaves in a register */
    VARIABLE_ARRAY,  /* the variable that an access, or a sanitizer's report of it, starts from */
};

struct source_variable {
    char *name;       /* such as "row", "image->width" or "rows[i]"; NULL if that is not certain */
    const char *type; /* as it is declared, such as "uint16_t"; or NULL. It lasts with the image */
    /* The name has the value just before the instruction at this address, which runs as often as
     * the one asked about. If that is a store and other paths join after it, just after. */
    uint64_t held_at;
    int64_t size;
    bool is_signed, is_pointer;
    /* If the instruction's value is widened on its way there: from how many bytes, and how. */
    uint8_t source_size;
    bool is_source_signed;
};

/* An index that has no name is written "...". `reg` is for VARIABLE_RESULT, and may be NO_REGISTER.
 * The caller frees the name. */
struct source_variable variables_find(const struct code *code, uint64_t address,
                                      enum variable_role role, uint8_t reg);

/* How an instruction sees the memory that it accesses, or whose address it works out. */
struct access_type {
    const struct record_type *object;  /* that the memory is a part of, or NULL */
    int64_t offset;                    /* within that, less any index */
    bool is_indexed, is_variant;       /* a variant lies in a union */
    const struct record_type *target;  /* that the memory points to, or that a call returns */
    const struct record_type *element; /* the same, if it points to pointers */
};

struct access_type variables_find_type(const struct code *code, struct records *records,
                                       uint64_t address);

static inline void variable_free(struct source_variable *variable)
{
    free(variable->name);
}
