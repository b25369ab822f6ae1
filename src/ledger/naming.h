/* Gives the groups of a triage their ids and states, minding earlier triages and the user's
 * decisions. */
#pragma once

#include "ledger/ledger.h"

enum { LIKENESS_COUNT = 4 };

/* One crashing input. */
struct sighting {
    uint64_t hash;
    uint64_t label;                      /* equal for those that the method joined */
    uint64_t crash;                      /* the key of its crash's document */
    uint64_t likenesses[LIKENESS_COUNT]; /* equal for inputs that are alike, the closest first */
    enum outcome outcome;
    /* The rest is set by naming_partition(). */
    size_t candidate;
    const struct reported_bug *earlier; /* the bug that it showed before, if it still does */
};

enum bug_state { BUG_NEW, BUG_OPEN, BUG_REGRESSED };

/* One group. */
struct claimant {
    uint64_t fingerprint; /* what a fresh id is made from */
    uint64_t rank;        /* orders those with one fingerprint */
    /* The rest is set by naming_give_ids(). */
    struct bug_id id;
    enum bug_state state;
    bool is_decided; /* the user or an earlier triage said who belongs here */
};

struct naming {
    struct ledger *ledger;
    bool
        is_rough; /* the labels come from unfinished work, so the earlier groups stay as they are */
    struct map passed; /* the hashes of the inputs that pass on this build */
    VEC(struct sighting) sightings;
    VEC(struct claimant) candidates;
    struct map joined; /* set by naming_give_ids(): an id that lost its inputs to who has them */
};

/* Fill `sightings` first. Numbers their candidates, in order of first appearance. */
struct error *naming_partition(struct naming *naming);
/* Fill `candidates` and `passed` first. */
struct error *naming_give_ids(struct naming *naming);
void naming_free(struct naming *naming);
