/* Turns the changes that a bug's diagnosis calls for into edits of its source. Nothing here is
 * tested: that is for the caller. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <jansson.h>

/* Replaces the bytes from `start` up to `end`. */
struct edit {
    char *file; /* relative to the tree's root */
    size_t start, end;
    char *text;
};

struct proposal {
    char *summary;          /* a clause, such as "refuse `rate == 0` at sprite.c:185" */
    VEC(struct edit) edits; /* none overlaps another; those of one file are in rising order */
    /* Equal for proposals that differ only in how the function gives up. If one of them leaves the
     * bug, so do the others. */
    size_t family;
};

typedef VEC(struct proposal) proposals_t;

/* One run of a compiler. */
struct compilation {
    char *folder;
    strings_t arguments; /* the first is the compiler */
};

typedef VEC(struct compilation) compilations_t;

/* The unpatched sources, and what their build knows. */
struct source_tree {
    const char *root; /* absolute */
    /* The file, relative to the root, that a frame's path stands for; or NULL. The caller frees it.
     */
    char *(*locate)(void *context, const char *path);
    /* Points *ret to the compilations that a change to the file sets off, or else to all that are
     * known. They belong to the context, and last until the next call. */
    struct error *(*list_compilations)(void *context, const char *file, const compilations_t **ret);
    void *context;
};

/* Fails, saying what to install, if there is no parser for the source. */
struct error *proposals_check_parser(void);
/* Appends the likeliest first. `bug` is a group's document. Where a place cannot be patched,
 * `notes` gains a clause that says why. */
struct error *proposals_make(const struct source_tree *tree, const json_t *bug, proposals_t *ret,
                             strings_t *notes);
void proposals_free(proposals_t *proposals);
