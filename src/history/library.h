/* What the functions of libc, of the C++ runtime and of the sanitizers do with their arguments.
 * They leave no steps, so this table stands in for them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum library_kind {
    LIBRARY_OTHER,
    LIBRARY_ALLOCATE,
    LIBRARY_ALLOCATE_ZEROED,
    LIBRARY_REALLOCATE,
    LIBRARY_FREE,
    LIBRARY_FRAME,      /* returns room for the caller's variables */
    LIBRARY_COPY,       /* `length` bytes from `source` to `target` */
    LIBRARY_FILL,       /* `length` bytes at `target` with `source` */
    LIBRARY_WRITE_TEXT, /* a string of unknown length at `target` */
    LIBRARY_APPEND,     /* the same, after the string that is there */
    LIBRARY_FORMAT,     /* the same, and returns the length */
    LIBRARY_READ,       /* from `source`, a stream; returns the number of items */
    LIBRARY_READ_ALL,   /* the same, but returns something else */
    LIBRARY_READ_BYTE,
    LIBRARY_SEEK, /* `source` to `length`, from where `count` says */
    LIBRARY_OPEN,
    LIBRARY_MAP,
    LIBRARY_SCAN,   /* returns a number made from the memory at `source` */
    LIBRARY_SEARCH, /* returns a pointer into `source`, or NULL */
};

/* Arguments are counted from 1, and 0 is none. */
struct library_function {
    const char *name;
    enum library_kind kind;
    uint8_t target, source; /* what it writes or frees, and what it reads */
    uint8_t length, count;  /* the bytes are their product */
    uint8_t other;          /* what it compares `source` with */
    uint8_t room;           /* at `target`, as its checked variant is told */
    bool stops_at_zero;     /* in `source`, though it has a length */
};

/* For a symbol, with or without a sanitizer's prefix; NULL if the table does not have it. */
const struct library_function *library_find(const char *symbol);
