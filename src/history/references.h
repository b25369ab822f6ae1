/* Who refers to each heap block during a stepped run, and who let go of it last. */
#pragma once

#include "history/history.h"

/* Blocks are numbered from 1 in the order of their allocation, and 0 is none. */
typedef uint32_t block_id;

enum { FREE_CALLERS = 3 };

/* The last thing that happened to a block's references. */
enum last_use {
    USE_HELD,        /* its holder, or something that this called, had it in a register */
    USE_OVERWRITTEN, /* a reference in the heap or in a global variable was replaced */
    USE_ORPHANED,    /* a block that referred to it was freed */
};

struct freeing {
    uint32_t sites[1 + FREE_CALLERS]; /* the call of free(), and those of its wrappers; then 0 */
    uint32_t earlier; /* where the last of those functions had read the block or freed one, or 0 */
};

struct block {
    uint64_t start, size;
    uint32_t site, context; /* of its allocation */
    bool is_freed;
    uint32_t frame;     /* for a sanitizer's stand-in for a stack frame: 1 + that frame's index */
    uint32_t read_site; /* where it was last read or written, */
    uint64_t read_at;   /* and in which step */

    /* The outermost call that has had it in a variable since that call began. */
    uint32_t holder;
    uint32_t taking_site, taking_turn; /* where the holder got it, and how long `turns` was then */
    uint8_t reg;                       /* that it came in, or NO_REGISTER if by way of memory */
    bool is_aliased; /* the holder has put it in a variable by that variable's address */

    enum last_use use;
    uint64_t used_at;
    uint32_t store_site;    /* for USE_OVERWRITTEN */
    struct freeing freeing; /* for USE_ORPHANED, */
    uint32_t field;         /* with the reference's offset in the block that was freed */
};

/* A call that has held a block. Number 0 is none. */
struct holder {
    uint32_t thread, depth;
    uint64_t ended; /* UINT64_MAX while it is under way */
    bool was_unwound;
};

/* A branch or a call in a holder's own code. */
struct turn {
    uint32_t holder, site;
    uint32_t next : 31; /* the site that a branch led to */
    uint32_t frees : 1; /* a block was freed during the call */
};

struct activation {
    uint32_t holder;    /* 0 until it holds a block */
    uint32_t last_turn; /* 1 + its index, or 0 */
    uint32_t call;
    uint64_t entered, stack;
    uint32_t free_site;        /* its last call that freed a block, or 0 */
    uint32_t tail_call;        /* its last jump to another function, or 0 */
    uint64_t freed_at, jumped; /* the steps of those two */
};

struct references {
    struct history *history;
    place_t allocator;  /* a library call that is known to return a new block, or 0 */
    struct map outputs; /* a variable that it filled, to that block, until its address is seen */
    VEC(struct block) blocks;
    VEC(struct holder) holders;
    VEC(struct turn) turns;
    /* Both by word of memory: the block that it lies in, and the block that it points into. */
    struct shadow extents, pointers;
    struct lane_calls {
        VEC(struct activation) calls;
        uint64_t stack_top;
        block_id result;      /* what a call returned, until it is used or overwritten */
        uint32_t result_site; /* that call */
    } lanes[AGENT_LANES];
    bool is_full; /* the run outgrew its room, and nothing here can be trusted */
};

/* A frame that ASan has aligned is addressed through a third register. */
enum { REGISTER_BASE = 3, REGISTER_FRAME = 5 };

/* Whether the instruction's memory operand looks like a fixed place in its function's frame. */
static inline bool effect_is_in_frame(const struct effect *effect)
{
    return effect->index == NO_REGISTER &&
           (effect->base == REGISTER_STACK || effect->base == REGISTER_FRAME ||
            effect->base == REGISTER_BASE);
}

/* As history_record(). `references` starts zeroed, but for its `allocator`. */
struct error *references_record(struct references *references, struct runner *runner,
                                const bytes_t *input, const struct run **run);
void references_free(struct references *references);

/* A reference to block `to`. `from` is 0 for one in a global variable. */
struct reference {
    block_id from, to;
};

typedef VEC(struct reference) reference_list_t;

/* The references between the blocks that are not freed, in order of `from`. */
void references_list(struct references *references, reference_list_t *ret);
