/* Gives the groups of a triage their ids, minding earlier triages and the user's decisions. */
#pragma once

#include "store/results.h"

enum { LIKENESS_COUNT = 4 };

/* One crashing input. */
struct sighting {
    uint64_t hash;
    uint64_t label;                      /* equal for those that the method joined */
    uint64_t crash;                      /* the key of its crash's document */
    uint64_t likenesses[LIKENESS_COUNT]; /* equal for inputs that are alike, the closest first */
    size_t candidate;                    /* set by naming_partition() */
};

/* One group. */
struct candidate {
    uint64_t fingerprint; /* what a fresh id is made from */
    uint64_t rank;        /* orders those with one fingerprint */
    /* The rest is set by naming_give_ids(). */
    struct bug_id id;
    bool is_new, is_decided;
};

struct naming_options {
    bool is_provisional;
    bool keeps_apart; /* the groups of the last triage are not joined */
};

struct naming {
    struct naming_options options;
    VEC(struct sighting) sightings;
    VEC(struct candidate) candidates;
    verdicts_t verdicts;
    struct map taken;
};

/* Fill `sightings` first. Numbers their candidates, in order of first appearance. */
struct error *naming_partition(struct naming *naming, struct store *store);
/* Fill `candidates` first. */
void naming_give_ids(struct naming *naming);
void naming_free(struct naming *naming);
