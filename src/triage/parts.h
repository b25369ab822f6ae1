/* A shard's work is a store of its own, which a merge takes in. */
#pragma once

#include "store/store.h"

/* The caller frees it. */
char *parts_path(const char *folder, uint64_t shard, uint64_t count);
/* Creates the folder, and opens the shard's store in it as unfinished. */
struct error *parts_open(const char *folder, uint64_t shard, uint64_t count, struct store **ret);
struct error *parts_finish(struct store *store, uint64_t shard, uint64_t count);
/* Whether the shard has run to its end. */
bool parts_is_finished(const char *path);

/* Appends the stores that `operands` name, as files or folders. Fails unless they are all the
 * finished shards of one triage. */
struct error *parts_find(char *const *operands, size_t count, strings_t *ret);
struct error *parts_import(struct store *store, const strings_t *parts);
