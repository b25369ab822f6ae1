/* The store's inputs: each content once, and the files that it was found in.
 *
 * The store is passed around, and any file may lie among a fuzzer's. So a content is kept in it
 * only once it is known for a finding. Until then it is held: at hand until the store is closed,
 * and read from its file again by the next igor. */
#pragma once

#include "base/map.h"
#include "store/store.h"

struct stored_file {
    const char *location; /* absolute; a later file there replaces this one */
    const char *path;     /* as the user gave it */
    const bytes_t *bytes; /* NULL if it could not be read */
    uint64_t hash;
    const char *problem; /* why not */
    double found_after;  /* seconds into the campaign, or negative */
    const char *suffix;  /* that the target is to see, or NULL */
    bool is_kept;        /* at once, and not just held */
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
/* Keeps a content that is held. */
struct error *files_keep(struct store *store, uint64_t hash);
/* Holds the contents that earlier triages did not keep, where their files still have them. A reader
 * may call this too. */
struct error *files_hold_again(struct store *store);
/* Call after that. A file whose content is not at hand loses its row if the content was dismissed,
 * and else gets a problem: it may have been a finding. */
struct error *files_note_lost(struct store *store);
/* Records that a held content is no finding. */
struct error *files_dismiss(struct store *store, uint64_t hash);
/* Records that the user has been told of the lost ones. */
struct error *files_dismiss_lost(struct store *store);
/* Those that are kept or held. */
struct error *files_list_contents(struct store *store, contents_t *ret);
/* Adds the contents of the files that are saved_after_ending(). */
struct error *files_list_ending(struct store *store, struct map *ret);
/* The tasks of a pool that read one large content take turns. */
struct error *files_read(struct store *store, uint64_t hash, bytes_t *ret);
struct error *files_read_suffix(struct store *store, uint64_t hash, suffix_t ret);
/* The content of the file at a location or path. *ret is 0 if there is no such input. */
struct error *files_find(struct store *store, const char *location, const char *path,
                         uint64_t *ret);
/* Sets *ret if some file's path matches the glob, and else leaves it. */
struct error *files_note_match(struct store *store, const char *glob, bool *ret);

/* Passing inputs are kept apart: they only serve as a contrast. Each is a candidate until this
 * process has admitted it. */
struct error *files_add_passing(struct store *store, const struct stored_file *file);
struct error *files_list_candidates(struct store *store, contents_t *ret);
/* Appends where the first `count` candidates were found. */
struct error *files_locate_candidates(struct store *store, size_t count, strings_t *ret);
struct error *files_admit_passing(struct store *store, uint64_t hash);
/* Makes a candidate an input too, with the file that it was found in. */
struct error *files_demote_passing(struct store *store, uint64_t hash);
/* Those that are admitted. */
struct error *files_list_passing(struct store *store, contents_t *ret);
struct error *files_read_passing(struct store *store, uint64_t hash, bytes_t *ret);
/* Replaces `ret` with the path that it was found at, without a NUL. */
struct error *files_name_passing(struct store *store, uint64_t hash, bytes_t *ret);
