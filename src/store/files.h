/* The store's inputs: each content once, and the files that it was found in. */
#pragma once

#include "store/store.h"

struct stored_file {
    const char *location; /* absolute; a later file there replaces this one */
    const char *path;     /* as the user gave it */
    const bytes_t *bytes; /* NULL if it could not be read */
    uint64_t hash;
    const char *problem; /* why not */
    double found_after;  /* seconds into the campaign, or negative */
    const char *suffix;  /* that the target is to see, or NULL */
};

typedef char suffix_t[32];

struct content {
    uint64_t hash, size;
    suffix_t suffix;
};

typedef VEC(struct content) contents_t; /* sorted by hash */

/* The same bytes under another suffix may run differently, so they get a hash of their own. One
 * thread at a time. */
struct error *files_add(struct store *store, const struct stored_file *file);
/* Drops the files that are gone, if they were never read or their content lives on in another. */
struct error *files_drop_moved(struct store *store);
struct error *files_list_contents(struct store *store, contents_t *ret);
struct error *files_read(struct store *store, uint64_t hash, bytes_t *ret);
struct error *files_read_suffix(struct store *store, uint64_t hash, suffix_t ret);
/* The content of the file at a location or path. *ret is 0 if there is no such input. */
struct error *files_find(struct store *store, const char *location, const char *path,
                         uint64_t *ret);

/* Passing inputs are kept apart: they only serve as a contrast. */
struct error *files_add_passing(struct store *store, uint64_t hash, const bytes_t *bytes,
                                const char *suffix);
struct error *files_list_passing(struct store *store, contents_t *ret);
struct error *files_read_passing(struct store *store, uint64_t hash, bytes_t *ret);
