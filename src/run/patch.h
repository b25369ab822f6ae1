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
    PATCH_FREED,  /* only watch, and see 1 if the first sum points into a freed block */
};

struct patch {
    struct point point;
    enum patch_action action;
    int64_t low, high; /* it acts where the register, as a signed number, lies between these */
    int64_t value;
    /* A patch that only watches compares a sum with `against`. The sum is the register (if any),
     * `value` and `plus`, less `minus`. These three are the last values of other patches, by their
     * number from 1; or 0. */
    uint16_t plus, minus, against;
    /* It may also watch a variable, in the place of a register. Its `point.reg` is then the
     * route's. Where others compare with it, it counts `factor` times, and times the patch `times`.
     */
    const struct route *route;
    uint16_t times;
    uint32_t factor;
};

/* A hit takes as long as this many blocks, and adds them to the length of its run. */
enum { PATCH_HIT_BLOCKS = 8 };

struct patch_result {
    uint64_t hits;
    uint64_t zeros, above;      /* the hits at which the sums were equal, or the first was larger */
    uint64_t repairs;           /* the hits at which it acted */
    uint64_t hits_since_repair; /* those after any patch first had */
    int64_t low, high, last;    /* of the values that it found, less what they were compared with */
};
