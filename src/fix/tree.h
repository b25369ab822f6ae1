/* The private copy of the user's sources. Files are named relative to its root. */
#pragma once

#include "base/map.h"
#include "fix/patch.h"

struct tree {
    char *source;         /* the user's folder; like the others, absolute and without links */
    char *root;           /* the copy */
    char *originals;      /* a second copy of the text files, which nothing changes */
    char *output;         /* igor's output folder, which is left out */
    const char *scratch;  /* and so is this */
    strings_t texts;      /* the files in `originals` */
    uint64_t fingerprint; /* of the names, sizes and times of what was copied */
    struct patch applied;
};

/* The files of the copy at one moment, but for those of version control. */
struct listing {
    strings_t files;
    struct map versions; /* a name's hash to a hash of all that a write changes */
};

/* `scratch` must outlive the tree. Call tree_deinit() even if this fails. */
struct error *tree_init(struct tree *tree, const char *source, const char *output,
                        const char *scratch);
void tree_deinit(struct tree *tree);

/* The part of `path` below `folder`, or NULL if it is not there. */
const char *path_below(const char *folder, const char *path);
/* Whether the name is that of a program's text, such as a.c or a.hpp. */
bool path_is_source(const char *path);

/* Replaces `ret` with a file's unpatched text, which is empty if it has none. */
void tree_read_original(const struct tree *tree, const char *file, bytes_t *ret);
/* The same for its text now. Returns false if something else is there than text. */
bool tree_read(const struct tree *tree, const char *file, bytes_t *ret);
/* The text file of the user's that a frame's path stands for, or NULL. The caller frees it. */
char *tree_locate(const struct tree *tree, const char *path);

/* Takes back the patch that is applied, and applies this one. */
struct error *tree_apply(struct tree *tree, const struct patch *patch);
/* Makes a file newer than all that was built, and so the files that include it: not every build
 * knows of those. */
void tree_touch(const struct tree *tree, const char *file);
/* Makes a file what it is among the user's, or removes it if it is not there. */
struct error *tree_restore(const struct tree *tree, const char *file);

void tree_list(const struct tree *tree, struct listing *ret);
/* Appends the files that were written, created or removed since `before`. */
void tree_list_changes(const struct tree *tree, const struct listing *before, strings_t *ret);
void listing_free(struct listing *listing);
