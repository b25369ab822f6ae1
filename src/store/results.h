/* The store's results: a verdict for each content, and a document for each crash and each bug. */
#pragma once

#include "crash/crash.h"
#include "store/store.h"

/* A bug's id is a string of hexadecimal digits; an empty one means none. */
struct bug_id {
    char text[12];
};

/* A reproducer's command is stored as the pieces around its file's path, under this name. */
#define COMMAND_PIECES "command_pieces"

struct verdict {
    uint64_t hash;
    enum outcome outcome;
    double rate;    /* the share of runs that crashed */
    uint64_t crash; /* the key of its crash's document, or 0 */
    struct bug_id bug;
    struct bug_id settled;  /* its bug in the last finished triage in which it crashed */
    struct bug_id pinned;   /* its bug by the user's decision */
    uint64_t settled_crash; /* how it crashed in `settled`; 0 if that is not known */
    uint64_t last_triage;   /* the number of the last finished triage that ran it, or 0 */
    bool is_alleged;        /* it was once saved as a crash, whatever became of that file */
};

typedef VEC(struct verdict) verdicts_t; /* sorted by hash */

/* NULL if there is none. */
struct verdict *verdicts_find(const verdicts_t *verdicts, uint64_t hash);

/* One input file. */
struct row {
    char *path;
    char *problem; /* of an error, or NULL */
    uint64_t hash; /* 0 if it could not be read */
    enum outcome outcome;
    double rate, found_after; /* found_after is negative if the fuzzer did not record it */
    struct bug_id bug;
    const char *harness; /* only in a project's report, to which it belongs */
};

typedef VEC(struct row) rows_t; /* sorted by path */

/* One for each content that is kept or held. That of one that has not been run is OUTCOME_ERROR. */
struct error *results_list_verdicts(struct store *store, verdicts_t *ret);
/* Stores the members up to `bug`, and `pinned` unless that is empty. */
struct error *results_set_verdict(struct store *store, const struct verdict *verdict);
/* Why the target failed to run a content; NULL if it did not. */
struct error *results_set_problem(struct store *store, uint64_t hash, const char *problem);
struct error *results_list_rows(struct store *store, rows_t *ret);
void rows_free(rows_t *rows);

struct error *results_add_crash(struct store *store, uint64_t key, const json_t *document);
/* The caller releases *ret, which is NULL if there is no such crash. */
struct error *results_get_crash(struct store *store, uint64_t key, json_t **ret);

/* Leaves no bug current. */
struct error *results_clear_bugs(struct store *store);
/* Makes the document's bug current. Bugs are listed by `position`. */
struct error *results_set_bug(struct store *store, const json_t *document, size_t position);
struct error *results_set_ignored(struct store *store, const char *id, bool is_ignored);

enum bug_list {
    BUGS_CURRENT,
    BUGS_FIXED,
    BUGS_UNPROVEN, /* no input shows them, but nothing shows that they are fixed */
};

/* The bugs' documents, with "ignored" and "aliases" filled in. The caller releases *ret. */
struct error *results_list_bugs(struct store *store, enum bug_list list, json_t **ret);
