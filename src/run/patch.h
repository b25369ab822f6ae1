/* What a run may change or watch in its private copy: one register, at one instruction. */
#pragma once

#include "binary/program.h"

/* Plain data, whose padding is to be zero. */
struct point {
    place_t place;
    place_t caller; /* if not 0, only while the call at this place is under way */
    uint8_t reg, size;
    bool is_after; /* the instruction has run; for a call, it has returned */
};

enum patch_action {
    PATCH_PROBE,  /* only watch */
    PATCH_SET,    /* to `value` */
    PATCH_ADD,    /* `value` */
    PATCH_BLANK,  /* point it at memory that is all zeros */
    PATCH_REVIVE, /* let ASan accept the addresses from `low` to `high` again */
};

struct patch {
    struct point point;
    enum patch_action action;
    int64_t low, high; /* it acts where the register, as a signed number, lies between these */
    int64_t value;
};

struct patch_result {
    uint64_t hits, zeros;
    uint64_t repairs;           /* the hits at which it acted */
    uint64_t hits_since_repair; /* those after any patch first had */
    int64_t low, high;          /* of the values that it found */
};
