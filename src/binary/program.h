/* The modules of a target, and names for addresses in them. Threads may share a program. */
#pragma once

#include "arch/x86_64/code.h"
#include "binary/expressions.h"
#include "binary/variables.h"
#include "elf/source.h"

/* A code address that means the same in every run: a module's tag above an address in its file.
 * The executable's tag is 0. */
typedef uint64_t place_t;
enum { PLACE_ADDRESS_BITS = 40 };

/* One of the source frames at a place. */
struct spot {
    place_t place;
    uint8_t level; /* from the innermost */
};

struct module {
    char *path;
    place_t tag;
    struct image *image; /* NULL if the file is not readable ELF */
    bool is_runtime;     /* libc, a sanitizer or the like */
    ranges_t own_functions;
    bool is_large; /* then only the functions in `chosen` are decoded: see choice.h */
    u64s_t chosen;
    struct source_index *source;
    struct records *records; /* NULL until they are first needed */
    struct map access_types; /* an address to its struct access_type */
    struct code *code;       /* NULL unless it is traced */
    uint32_t first_block;    /* the id of code->blocks[0] */
};

struct program;

struct program *program_create(const char *executable);
void program_destroy(struct program *program);

/* Opens the module if it is new. It lasts as long as the program. */
struct module *program_module(struct program *program, const char *path);
struct module *program_executable(struct program *program);
/* NULL if no open module holds the place. */
struct module *program_module_at(struct program *program, place_t place);

/* Decodes the module and numbers its blocks after those of the modules before. Not while other
 * threads use the program. */
struct error *program_decode(struct program *program, struct module *module);
/* Decodes the large modules again, once more of their functions are chosen. Block ids and
 * instructions from before mean nothing afterwards. Not while other threads use the program. */
struct error *program_decode_again(struct program *program);
/* A number for the block that does not depend on which functions are chosen. */
uint32_t program_stable_block(const struct program *program, uint32_t block);
/* Block ids run from 1 to this. */
uint32_t program_block_count(const struct program *program);
place_t program_block_place(const struct program *program, uint32_t block);

/* The frames at a place, which last as long as the program. Empty if no module holds it. */
const source_frames_t *program_source(struct program *program, place_t place);
/* The first of those frames outside the standard library, or NULL. */
const struct source_frame *program_own_frame(struct program *program, place_t place);
/* The same, from the spot's level outwards. */
const struct source_frame *program_frame(struct program *program, struct spot spot);
/* As variables_find(), for an instruction of a traced module. */
struct source_variable program_find_variable(struct program *program, place_t place,
                                             enum variable_role role, uint8_t reg);
/* As their namesakes in expressions.h and scope.h. */
void program_list_expressions(struct program *program, struct spot spot, struct mentions mentions,
                              expressions_t *ret);
int program_declared_at(struct program *program, struct spot spot, const char *name);
bool program_takes_result(struct program *program, place_t place, int64_t size);
/* As their namesakes in variables.h and records.h. Records are those of the module at `place`. */
struct access_type program_find_type(struct program *program, place_t place);
const struct record_type *program_find_class(struct program *program, place_t place);
bool program_is_a(struct program *program, place_t place, const struct record_type *whole,
                  const struct record_type *part);
bool program_types_agree(struct program *program, place_t place, struct mistaking types,
                         int64_t offset);
struct typing program_find_typing(struct program *program, place_t place, unsigned level,
                                  struct mistaking types);
/* Whether the innermost function at the place takes a bool first. */
bool program_takes_flag(struct program *program, place_t place);
/* The traced instruction that the place lies in, or NULL; the place after it, or 0; and its start,
 * or 0. */
const struct instruction *program_instruction_at(struct program *program, place_t place);
place_t program_after(struct program *program, place_t place);
place_t program_instruction(struct program *program, place_t place);
/* Whether the place is in the project's own code, and not in a runtime or standard library. */
bool program_is_own(struct program *program, place_t place);
/* Gives a place frames that were found earlier or elsewhere. Takes the content of `frames`. */
void program_define(struct program *program, place_t place, source_frames_t *frames);
/* A place for a frame that is known by name only. */
place_t program_define_named(struct program *program, const char *function, const char *file,
                             int line, int column);

static inline uint64_t place_address(place_t place)
{
    return place & ((1UL << PLACE_ADDRESS_BITS) - 1);
}
