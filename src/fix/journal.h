/* What `igor fix` has done so far, kept in DIR/patches so that the next run need not repeat it. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <jansson.h>

struct journal {
    char *folder;
    int lock;
    json_t *root;
    /* Objects, which belong to the root. */
    json_t *verdicts; /* by the patch and the bug */
    json_t *attempts; /* of --with, while their run is not finished */
    json_t *patches;  /* by id: the accepted ones */
};

/* Keeps other runs out. Call journal_close() even if this fails. */
struct error *journal_open(struct journal *journal, const char *output);
void journal_close(struct journal *journal);
/* Forgets all work unless it was done in this context: on the same sources, by the same command. */
void journal_set_context(struct journal *journal, uint64_t context);
struct error *journal_save(const struct journal *journal);

/* The path of NAME.patch. The caller frees it. */
char *journal_patch_path(const struct journal *journal, const char *name);
/* Fails if something is there that igor did not write, or that has changed since. */
struct error *journal_check_patch(const struct journal *journal, const char *name);
struct error *journal_write_patch(struct journal *journal, const char *name, const char *text);
