/* Follows the calls of one thread through its blocks, to tell which loop a stopped run was in. */
#pragma once

#include "crash/crash.h"

struct loop_frame {
    uint64_t entered; /* times count blocks, from 1 */
    uint32_t block;   /* its latest */
};

/* A zeroed one is ready for use. */
struct loops {
    VEC(struct loop_frame) frames; /* the outermost first */
    struct loop_block *blocks;     /* by id */
    uint32_t block_count;
    uint64_t now, start; /* time goes on from run to run, so that nothing needs clearing */
};

void loops_free(struct loops *loops);
/* Before a run. */
void loops_reset(struct loops *loops);
void loops_add(struct loops *loops, struct program *program, const u32s_t *blocks);

static inline uint64_t loops_length(const struct loops *loops)
{
    return loops->now - loops->start;
}

/* Adds the stack of the innermost loop that went on for all of the last `window` blocks, and for at
 * least `rounds`. Its top frame is the same wherever in the loop the thread was stopped. If there
 * is no such loop, it adds the stack of where the thread stood. */
void loops_find(const struct loops *loops, struct program *program, uint64_t window,
                uint64_t rounds, struct crash *crash);
