/* The machine code that igor adds to a copy. None of it touches the flags or the stack, so even
 * uninitialized variables hold what they would hold in a plain run. */
#pragma once

#include "base/vec.h"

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
/* Notes the address on top of the stack in the step just recorded. It changes %r11. */
void emit_call_target(struct emitter *out);
/* A nop that a patch may replace. */
void emit_slot(struct emitter *out);
bool emit_is_slot(const uint8_t *bytes);
