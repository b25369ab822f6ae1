/* The store's results: a verdict for each content, and a document for each crash and each bug. */
#pragma once

#include "run/crash.h"
#include "store/store.h"

/* A bug's id is a string of hexadecimal digits; an empty one means none. */
struct bug_id {
    char text[12];
};

struct verdict {
    uint64_t hash;
    enum outcome outcome;
    double rate;    /* the share of runs that crashed */
    uint64_t crash; /* the key of its crash's document, or 0 */
    struct bug_id bug;
    struct bug_id settled; /* its bug in the last finished triage in which it crashed */
    struct bug_id pinned;  /* its bug by the user's decision */
};

typedef VEC(struct verdict) verdicts_t; /* sorted by hash */

/* One input file. */
struct row {
    char *path;
    char *problem; /* of an error, or NULL */
    uint64_t hash; /* 0 if it could not be read */
    enum outcome outcome;
    double rate, found_after; /* found_after is negative if the fuzzer did not record it */
    struct bug_id bug;
};

typedef VEC(struct row) rows_t; /* sorted by path */

struct error *results_list_verdicts(struct store *store, verdicts_t *ret);
/* An empty `settled` or `pinned` leaves the stored one as it is. */
struct error *results_set_verdict(struct store *store, const struct verdict *verdict);
struct error *results_list_rows(struct store *store, rows_t *ret);
void rows_free(rows_t *rows);

struct error *results_add_crash(struct store *store, uint64_t key, const json_t *document);
/* The caller releases *ret, which is NULL if there is no such crash. */
struct error *results_get_crash(struct store *store, uint64_t key, json_t **ret);

/* Bugs that no longer have inputs are retired, but kept, so that their ids stay taken and known. */
struct error *results_retire_bugs(struct store *store);
/* Makes the document's bug current. Bugs are listed by `position`. */
struct error *results_set_bug(struct store *store, const json_t *document, size_t position);
/* The documents of the current bugs, or of all, with "ignored" filled in. The caller
 * releases *ret. */
struct error *results_list_bugs(struct store *store, bool with_retired, json_t **ret);
/* From now on the current bugs are not new, and later triages inherit their ids. */
struct error *results_settle(struct store *store);
struct error *results_set_ignored(struct store *store, const char *id, bool is_ignored);
/* An object with a member for each bug that an earlier triage reported. */
struct error *results_list_known(struct store *store, json_t **ret);
