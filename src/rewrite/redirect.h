/* What replaces a module's own functions: jumps to the copy at every entry, and int3 elsewhere.
 * What may be data stays. */
#pragma once

#include "agent/protocol.h"
#include "arch/x86_64/code.h"

struct redirect {
    uint64_t start;                /* of the first function */
    VEC(struct agent_part) pieces; /* the functions, as offsets from there */
    bytes_t text;                  /* for the pieces, one after another */
    u32s_t fixups;                 /* the same offsets, of the rel32 fields */
};

/* `locations` has one item for each of the code's instructions, of which there is at least one. */
void redirect_init(struct redirect *redirect, const struct code *code,
                   const struct agent_location *locations);
void redirect_deinit(struct redirect *redirect);
