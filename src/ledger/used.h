/* Stored work holds only while the files that its runs used stay the same. The store keeps a
 * listing of those files beside the work. */
#pragma once

#include "run/workers.h"
#include "store/store.h"

#define USED_SETTING "used_files"

/* Call before any stored work is used. Drops the build's work if one of its files has changed.
 * *holds tells whether the store has seen this build, with these files, before. */
struct error *used_adopt(struct store *store, struct target *target, bool *holds);
/* Call before a result is stored, on one thread at a time. Fails if the target has changed.
 * *saved remembers the listing that the store has; start it at 0. */
struct error *used_save(struct store *store, struct target *target, uint64_t *saved);
/* Drops the work, and the listings, of all other builds. */
struct error *used_forget_others(struct store *store, const build_list_t *all_workers);
/* A file that the runs looked for in vain, and that `words` name or an earlier build read; or
 * NULL. The caller frees *ret. */
struct error *used_find_missing(struct store *store, struct target *target, const char *words,
                                char **ret);
