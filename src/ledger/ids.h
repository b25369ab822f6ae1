/* Group ids: six hexadecimal digits, the first a letter, so that no tool takes one for a number. */
#pragma once

#include "base/hash.h"
#include "base/map.h"
#include "store/results.h"

#include <stdio.h>

/* 0 for the empty id. */
static inline uint64_t id_number(struct bug_id id)
{
    return strtoull(id.text, NULL, 16);
}

static inline struct bug_id id_from_number(uint64_t number)
{
    struct bug_id id = {0};
    snprintf(id.text, sizeof id.text, "%06x", (uint32_t)number);
    return id;
}

/* The first id that `fingerprint` leads to which is not in `taken`; it is added there. */
static inline struct bug_id id_create(uint64_t fingerprint, struct map *taken)
{
    for (uint64_t attempt = 0;; attempt++) {
        uint64_t number = 0xa00000 + hash_number(fingerprint, attempt) % 0x600000;
        if (map_add(taken, number))
            return id_from_number(number);
    }
}
