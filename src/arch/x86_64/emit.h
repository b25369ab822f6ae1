/* The machine code that igor adds to a copy. None of it touches the flags or the stack, so even
 * uninitialized variables hold what they would hold in a plain run. */
#pragma once

#include "agent/protocol.h"
#include "arch/x86_64/code.h"

struct emitter {
    bytes_t bytes;
    int32_t thread_offset; /* of the agent's struct agent_thread from %fs */
};

#define EMIT(emitter, ...) \
    do { \
        const uint8_t emitted[] = {__VA_ARGS__}; \
        vec_append(&(emitter)->bytes, emitted, sizeof emitted); \
    } while (0)

static inline void emit_u32(struct emitter *out, uint32_t value)
{
    vec_append(&out->bytes, &value, sizeof value);
}

static inline void emit_patch(bytes_t *bytes, size_t offset, uint32_t value)
{
    memcpy(bytes->items + offset, &value, sizeof value);
}

/* Appends `block` to the thread's lane. */
void emit_mark(struct emitter *out, uint32_t block);
/* The routine that records a struct agent_step. It must come first in the output. */
void emit_recorder(struct emitter *out);
/* Runs the recorder. */
void emit_step(struct emitter *out);
/* What the code between these two loads into %rcx is noted as the callee of the step just recorded.
 * Every register is as before afterwards. */
void emit_callee_start(struct emitter *out);
void emit_callee_end(struct emitter *out);
/* A nop that a patch may replace. */
void emit_slot(struct emitter *out);
bool emit_is_slot(const uint8_t *bytes);
/* Gives the probe before an instruction its note, if the instruction writes to memory. */
void emit_note(const struct code *code, const struct instruction *instruction,
               struct agent_probe *probe);
