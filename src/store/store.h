/* The SQLite file in the output folder. docs/formats.md describes its tables.
 *
 * Threads may share a store. Writes gather in a transaction that is committed about once a second,
 * so an interrupted triage loses at most that much work. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <jansson.h>

#define STORE_FILE "igor.db"
#define AUTO_JSON AUTO(json_decrefp)

enum store_mode {
    STORE_READ,
    STORE_WRITE,  /* it must exist; no other igor may be writing it */
    STORE_CREATE, /* the same, but it is made if it is missing */
};

struct store;

struct error *store_open(const char *path, enum store_mode mode, struct store **ret);
/* store_open() for the store of an output folder. */
struct error *store_open_folder(const char *folder, enum store_mode mode, struct store **ret);
/* Drops what has not been committed. */
void store_close(struct store **store);
struct error *store_commit(struct store *store);
/* Until the next store_commit(), writes land together or not at all. */
struct error *store_hold(struct store *store);
/* Undoes the writes since store_hold(). */
struct error *store_roll_back(struct store *store);
/* Keeps other threads out in between, so that one can have a transaction to itself. */
void store_lock(struct store *store);
void store_unlock(struct store *store);
/* For a reader: whether some igor has the store open for writing. */
bool store_has_writer(const struct store *store);
/* Adds the inputs and finished work of another store. */
struct error *store_import(struct store *store, const char *path);

/* Named JSON values. *ret is NULL if there is none; the caller releases it. */
struct error *store_get(struct store *store, const char *name, json_t **ret);
struct error *store_set(struct store *store, const char *name, const json_t *value);
struct error *store_unset(struct store *store, const char *name);

/* Finished work, under a key that covers all that it depends on. `ret` is left empty if there is
 * none. Work on other builds than the latest is dropped by store_forget(). */
struct error *store_recall(struct store *store, uint64_t key, bytes_t *ret);
struct error *store_remember(struct store *store, uint64_t build, uint64_t key, const void *data,
                             size_t size);
struct error *store_forget(struct store *store, const u64s_t *latest_builds);
struct error *store_forget_build(struct store *store, uint64_t build);
