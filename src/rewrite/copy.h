/* The instrumented copy of a module's own code, in the form that the agent maps. */
#pragma once

#include "agent/protocol.h"
#include "arch/x86_64/code.h"
#include "binary/choice.h"

struct copy_options {
    int32_t thread_offset; /* of the agent's struct agent_thread from %fs */
    uint32_t first_block;  /* the id of code->blocks[0] */
    /* If not NULL, every instruction of the functions that hold these blocks (a set of ids) also
     * records a step. */
    const u64s_t *stepped_blocks;
    bool has_slots; /* instead, they get slots for patches */
};

struct copy {
    int fd; /* a sealed memory file that starts with a struct agent_copy */
    const struct agent_copy *file;
    size_t size;
};

struct error *copy_create(const struct code *code, const struct copy_options *options,
                          struct copy **ret);
/* A stand-in for a copy, which leaves the code in place and only sets these traps: one or more. */
struct error *copy_create_traps(const traps_t *traps, struct copy **ret);
bool copy_trap_was_hit(const struct copy *copy, size_t index);
void copy_destroy(struct copy *copy);
/* The instruction that the copy's byte at `offset` belongs to, or NULL. */
const struct instruction *copy_instruction_at(const struct copy *copy, const struct code *code,
                                              uint64_t offset);
/* The offset of the slot before or after the instruction at `address`; 0 if it has none. */
uint32_t copy_slot(const struct copy *copy, const struct code *code, uint64_t address,
                   bool is_after);
