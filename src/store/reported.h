/* The store's memory of each bug that a user was ever shown. */
#pragma once

#include "store/results.h"

enum reported_state {
    REPORTED_OPEN,
    REPORTED_FIXED,
    REPORTED_RETIRED, /* its inputs went to another bug */
};

struct reported_bug {
    struct bug_id id;
    enum reported_state state;
    struct bug_id successor; /* of a retired one; may be empty */
    bool is_ignored;
    uint64_t crash;   /* the key of its lead's crash; 0 if that is not known */
    json_t *document; /* as it was last shown */
};

typedef VEC(struct reported_bug) reported_t;

struct error *reported_list(struct store *store, reported_t *ret);
void reported_free(reported_t *reported);
/* Stores the bug's state, successor and document. */
struct error *reported_update(struct store *store, const struct reported_bug *bug);
/* Records that the user has seen the current bugs, and that the inputs with a verdict were run.
 * With `is_partial`, an input that has had no bug is settled only in a bug that is new: the next
 * triage may yet find that it shows one of its own. */
struct error *reported_settle(struct store *store, bool is_partial);
/* The same after a decision, which moves inputs but runs none, and ends no bug's news. */
struct error *reported_settle_decision(struct store *store);
