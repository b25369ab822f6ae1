/* What replaces a module's own functions: jumps to the copy at every entry, and int3 elsewhere.
 * What may be data stays. */
#pragma once

#include "agent/protocol.h"
#include "binary/code.h"

struct redirect {
    uint64_t start; /* the address of text[0] */
    bytes_t text;
    u32s_t fixups; /* offsets of the rel32 fields in `text` */
};

/* `locations` has one item for each of the code's instructions, of which there is at least one. */
void redirect_init(struct redirect *redirect, const struct code *code,
                   const struct agent_location *locations);
void redirect_deinit(struct redirect *redirect);
