/* From an address to functions and source lines. Not thread-safe. */
#pragma once

#include "base/hash.h"
#include "elf/image.h"

struct source_frame {
    char *function;       /* demangled; "module+0x..." (its start) where there is no symbol */
    char *file;           /* NULL without debug information */
    int line, column;     /* 0 if unknown */
    bool is_near;         /* the code has no line of its own, and this is its neighbour's */
    bool is_standard;     /* in the C++ or Rust standard library, or in a test framework */
    bool returns_pointer; /* or an object that may hold one; false if that is not known */
    bool returns_memory;  /* a pointer to void or to bytes, as an allocator does */
    uint64_t id;          /* equal for equal source positions; set by program.c */
};

/* Equal for the frames at one line of a function. `otherwise` if it is NULL, or has no line. */
static inline uint64_t source_line_key(const struct source_frame *frame, uint64_t otherwise)
{
    return frame && frame->line ? hash_text(frame->line, frame->function) : otherwise;
}

typedef VEC(struct source_frame)
    source_frames_t; /* innermost first: all but the last are inlined */

struct source_index;

struct source_index *source_index_create(const struct image *image);
void source_index_destroy(struct source_index *index);
/* Appends at least one frame. `unnamed` stands in for a missing function name. */
void source_lookup(struct source_index *index, uint64_t address, const char *unnamed,
                   source_frames_t *ret);
void source_frames_free(source_frames_t *frames);
bool source_is_from_gcc(const struct source_index *index, uint64_t address);
/* 0 if the address has none. */
int source_line_number(const struct source_index *index, uint64_t address);
/* Whether the unit at the address describes variables, and not lines alone. */
bool source_has_variables(const struct source_index *index, uint64_t address);
/* Whether the first parameter of the innermost function at the address is a bool. */
bool source_takes_flag(struct source_index *index, uint64_t address);
