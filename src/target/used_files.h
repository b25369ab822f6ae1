/* The files that runs have read, run or looked for, each as it was when first seen, and the
 * variables that they may have read. Threads may
 * share the list. Paths are absolute, or relative to igor's working folder. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum file_use {
    USE_LOOK,    /* asked about */
    USE_READ,    /* opened or run. For a folder, the names in it then count */
    USE_WRITE,   /* created, changed or removed: a product of the runs, so it does not count */
    USE_UPDATE,  /* opened to read and to write. It counts unless the runs do change it */
    USE_REPLACE, /* written anew in an overlay. It counts only if some run reads the user's own */
};

struct used_files;

/* `environment` is the target's, and ends with NULL. */
struct used_files *used_files_create(const char *executable, char *const *environment);
void used_files_destroy(struct used_files *files);

/* Disregards a file, or a folder and all that is in it. Call before the runs that use it. */
void used_files_leave_out(struct used_files *files, const char *path);
/* Call before the use takes place. */
void used_files_note(struct used_files *files, const char *path, enum file_use use);
/* Notes that the system did not let igor see some run's files, and tells whether that happened. */
void used_files_note_unseen(struct used_files *files);
bool used_files_has_unseen(const struct used_files *files);
/* Notes a file as read, and returns a hash of its content. */
uint64_t used_files_hash(struct used_files *files, const char *path);
/* `text` with igor's working folder written as ".". The caller frees it. */
char *used_files_relative(const struct used_files *files, const char *text);

/* Fails from the moment that a file is seen to have changed, even if it is put back. */
struct error *used_files_check(struct used_files *files);
/* The list as text. The caller frees it. */
char *used_files_list(struct used_files *files);
/* Tells whether an earlier list is complete, and all in it is still the same. If so, adds it. */
bool used_files_adopt(struct used_files *files, const char *listing);
/* Appends the files that were looked for in vain. */
void used_files_list_missing(struct used_files *files, strings_t *ret);
/* Whether an earlier list has a file at this absolute path that was there. */
bool used_files_was_found(const char *listing, const char *path);
