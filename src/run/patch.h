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
    PATCH_COUNT,  /* only watch, and take the number of its own hits for the register */
    PATCH_FREED,  /* only watch, and see 1 if the first sum points into a freed block */
};

struct patch {
    struct point point;
    enum patch_action action;
    int64_t low, high; /* it acts where the register, as a signed number, lies between these */
    int64_t value;
    /* A patch that only watches compares two sums: the register (if any), `value` and `plus` with
     * the two of `against`. These are the last registers of other patches, by their number from 1;
     * or 0. */
    uint16_t plus, against[2];
};

/* A hit takes as long as this many blocks, and adds them to the length of its run. */
enum { PATCH_HIT_BLOCKS = 8 };

struct patch_result {
    uint64_t hits;
    uint64_t zeros, above;      /* the hits at which the sums were equal, or the first was larger */
    uint64_t repairs;           /* the hits at which it acted */
    uint64_t hits_since_repair; /* those after any patch first had */
    int64_t low, high;          /* of the values that it found, less what they were compared with */
};
