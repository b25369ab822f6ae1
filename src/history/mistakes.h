/* Whether an access takes an object for a type that it is not. For this folder only. */
#pragma once

#include "history/history.h"
#include "history/trail.h"

enum { MISTAKE_HOPS = 64 }; /* how far a pointer is followed for its types */

/* An access of memory as a part of an object. */
struct object_use {
    value_id pointer, time;
    place_t place;
    uint32_t context;
    uint64_t address; /* 0 if it is not known */
    bool is_remote;   /* from the fault; then only a table of virtual functions is evidence */
};

/* A type that a use gives to the object at `start`. */
struct object_view {
    const struct record_type *type;
    uint64_t start;
    size_t hop; /* the first value of the use's trail that points to the object's start */
};

struct mistake {
    struct history *history;
    const struct slice *slice; /* the whole history */
    struct program *program;
    struct object_use use;
    trail_t trail; /* of the use's pointer */
    struct object_view view;
    struct mistaking types;
    value_id birth; /* the store that shows the real type */
};

/* Tries the types that the use and the values before it give to the objects around its address.
 * Sets the view, the types and the birth if one is wrong. */
bool mistake_find(struct mistake *mistake);
/* What a value points to by the type of the memory that it was moved through, or of the call that
 * returned it; or NULL. That memory may have been found by another function, as in a container. */
const struct record_type *mistake_target(const struct mistake *mistake, value_id id);
bool mistake_is_a(const struct mistake *mistake, const struct record_type *whole,
                  const struct record_type *part);
/* The address of a load or a store, of which it keeps only the low half. */
uint64_t mistake_address(const struct slice *slice, value_id move);
