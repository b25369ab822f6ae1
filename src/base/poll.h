/* Counts votes for non-zero choices under keys. A zeroed one is empty. */
#pragma once

#include "base/hash.h"
#include "base/map.h"

struct poll {
    struct map votes, winners;
};

static inline void poll_vote(struct poll *poll, uint64_t key, uint64_t choice)
{
    uint64_t votes = ++*map_at(&poll->votes, hash_number(key, choice)),
             *winner = map_at(&poll->winners, key);
    if (!*winner || votes > map_get(&poll->votes, hash_number(key, *winner)))
        *winner = choice;
}

/* The choice that first reached the most votes, or 0. */
static inline uint64_t poll_winner(const struct poll *poll, uint64_t key)
{
    return map_get(&poll->winners, key);
}

static inline void poll_free(struct poll *poll)
{
    map_free(&poll->votes);
    map_free(&poll->winners);
}
