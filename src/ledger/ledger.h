/* What a folder knows of its inputs and bugs, read into memory. */
#pragma once

#include "store/reported.h"

/* In a harness's store: its "name", and the ids that other harnesses have "taken". */
#define HARNESS_SETTING "harness"

struct ledger {
    struct store *store;
    verdicts_t verdicts;
    reported_t bugs;
    struct map by_id;   /* to a bug */
    struct map crashes; /* a key to its document, once read */
    json_t *harness;    /* that setting, or NULL */
    json_t *frames;     /* of those, by their text */
};

/* Zero the ledger first, and call ledger_free() even if this fails. */
struct error *ledger_load(struct ledger *ledger, struct store *store);
void ledger_free(struct ledger *ledger);

/* The bug that an id leads to, which for a retired id is its successor; or NULL. */
struct reported_bug *ledger_bug(const struct ledger *ledger, struct bug_id id);
/* Makes `bug`, and the ids that led to it, lead to `successor`, in memory and in the store. */
struct error *ledger_retire(struct ledger *ledger, struct reported_bug *bug,
                            struct bug_id successor);
/* Adds the ids that were ever reported or decided on. */
void ledger_list_ids(const struct ledger *ledger, struct map *ret);

/* A new id, which is added to `taken`. Harnesses that are triaged at once get different ones. */
struct bug_id ledger_create_id(const struct ledger *ledger, uint64_t fingerprint,
                               struct map *taken);

/* A crash's document, which belongs to the ledger; NULL if there is none. One thread at a time. */
struct error *ledger_crash(struct ledger *ledger, uint64_t key, const json_t **ret);
/* How the input crashed when it last showed `bug`; or, if that is not known or `verdict` is NULL,
 * how the bug's lead did. */
struct error *ledger_earlier_crash(struct ledger *ledger, const struct reported_bug *bug,
                                   const struct verdict *verdict, const json_t **ret);
/* The verdict of the input that stood for the bug, or NULL. */
struct verdict *ledger_lead(const struct ledger *ledger, const struct reported_bug *bug);
/* The number of the bug's frames that are at fault. */
size_t ledger_depth(const struct reported_bug *bug);

/* Fills `ret`, by verdict, with numbers that say what a short budget should run first: the inputs
 * never run, then one of each fixed bug, then those that have waited longest. */
void ledger_rank_inputs(const struct ledger *ledger, u64s_t *ret);
