#include "arch/x86_64/emit.h"

#include "arch/x86_64/effect.h"

enum { RAX = 0, RCX = 1, STORE = 0x89, LOAD = 0x8b };

#define THREAD(field) offsetof(struct agent_thread, field)
#define STEP_REGISTER(number) (offsetof(struct agent_step, registers) + (number) * sizeof(uint64_t))

/* mov between %rax or %rcx and %fs:field */
static void move_thread(struct emitter *out, uint8_t direction, unsigned reg, size_t field)
{
    EMIT(out, 0x64, 0x48, direction, 0x04 | reg << 3, 0x25);
    emit_u32(out, out->thread_offset + field);
}

/* mov from a register to offset(%rax) */
static void store_in_step(struct emitter *out, unsigned reg, size_t offset)
{
    EMIT(out, reg < 8 ? 0x48 : 0x4c, STORE, 0x80 | (reg & 7) << 3);
    emit_u32(out, offset);
}

/* The agent knows this shape: the store through %rax comes right after the load of the cursor. The
 * store's upper half is the zero that ends the lane, whatever an earlier run left there. */
void emit_mark(struct emitter *out, uint32_t block)
{
    move_thread(out, STORE, RAX, THREAD(saved_rax));
    move_thread(out, LOAD, RAX, THREAD(block_cursor));
    EMIT(out, 0x48, 0xc7, 0x00); /* movq $block, (%rax) */
    emit_u32(out, block);
    EMIT(out, 0x48, 0x8d, 0x40, sizeof block); /* lea 4(%rax), %rax */
    move_thread(out, STORE, RAX, THREAD(block_cursor));
    move_thread(out, LOAD, RAX, THREAD(saved_rax));
}

void emit_recorder(struct emitter *out)
{
    move_thread(out, STORE, RAX, THREAD(step_return));
    move_thread(out, LOAD, RAX, THREAD(step_cursor));
    for (unsigned reg = RCX; reg < 16; reg++)
        store_in_step(out, reg, STEP_REGISTER(reg));
    /* Not restored from the step, which a signal handler's steps may overwrite. */
    move_thread(out, STORE, RCX, THREAD(saved_rcx));
    move_thread(out, LOAD, RCX, THREAD(saved_rax));
    store_in_step(out, RCX, STEP_REGISTER(RAX));
    move_thread(out, LOAD, RCX, THREAD(step_return));
    store_in_step(out, RCX, offsetof(struct agent_step, resume));
    move_thread(out, LOAD, RCX, THREAD(saved_rcx));
    EMIT(out, 0x48, 0x8d, 0x80); /* lea size(%rax), %rax */
    emit_u32(out, sizeof(struct agent_step));
    move_thread(out, STORE, RAX, THREAD(step_cursor));
    move_thread(out, LOAD, RAX, THREAD(saved_rax));
    EMIT(out, 0x64, 0xff, 0x24, 0x25); /* jmp *%fs:step_return */
    emit_u32(out, out->thread_offset + THREAD(step_return));
}

void emit_step(struct emitter *out)
{
    move_thread(out, STORE, RAX, THREAD(saved_rax));
    EMIT(out, 0x48, 0x8d, 0x05, 5, 0, 0, 0, 0xe9); /* lea after(%rip), %rax; jmp recorder */
    emit_u32(out, -(out->bytes.count + 4));
}

void emit_callee_start(struct emitter *out)
{
    move_thread(out, STORE, RCX, THREAD(saved_rcx));
}

void emit_callee_end(struct emitter *out)
{
    move_thread(out, STORE, RAX, THREAD(saved_rax));
    move_thread(out, LOAD, RAX, THREAD(step_cursor));
    EMIT(out, 0x48, STORE, 0x88); /* mov %rcx, field(%rax), in the step before the cursor */
    emit_u32(out, (uint32_t)(STEP_REGISTER(REGISTER_CALLEE) - sizeof(struct agent_step)));
    move_thread(out, LOAD, RAX, THREAD(saved_rax));
    move_thread(out, LOAD, RCX, THREAD(saved_rcx));
}

/* Its displacement tells it from a nop of the program's own. */
static const uint8_t SLOT[AGENT_SLOT_SIZE] = {0x0f, 0x1f, 0x44, 0x00, 0x49};

void emit_slot(struct emitter *out)
{
    vec_append(&out->bytes, SLOT, sizeof SLOT);
}

bool emit_is_slot(const uint8_t *bytes)
{
    return !memcmp(bytes, SLOT, sizeof SLOT);
}

/* Libraries leave no notes, and compilers copy small structures through these. */
static bool calls_copy(const struct code *code, const struct instruction *instruction)
{
    const char *name =
        instruction_is_call(instruction) ? code_callee_name(code, instruction) : NULL;
    return name && (strstr(name, "memcpy") || strstr(name, "memmove") || strstr(name, "memset"));
}

/* mov base, %gs:displacement(base, index, scale), with an address of 32 bits */
static void note_word(const struct effect *effect, int32_t offset, struct emitter *out)
{
    enum { NO_INDEX = 4, NO_BASE = 5 };
    unsigned base = effect->base == NO_REGISTER ? NO_BASE : effect->base,
             index = effect->index == NO_REGISTER ? NO_INDEX : effect->index;
    bool has_base = effect->base != NO_REGISTER;
    EMIT(out, 0x65, 0x67, 0x48 | (base >> 3) * 5 | index >> 3 << 1, has_base ? STORE : 0xc7,
         has_base ? 0x84 | (base & 7) << 3 : 0x04,
         __builtin_ctz(effect->scale ?: 1) << 6 | (index & 7) << 3 | (base & 7));
    emit_u32(out, effect->displacement + offset);
    if (!has_base)
        emit_u32(out, UINT32_MAX);
}

void emit_note(const struct code *code, const struct instruction *instruction,
               struct agent_probe *probe)
{
    struct emitter out = {0};
    struct effect effect;
    effect_decode(code->image, instruction, &effect);
    if (calls_copy(code, instruction))
        effect = (struct effect){.base = ARGUMENT_REGISTERS[0], .index = NO_REGISTER, .size = 16};
    else if (instruction->kind != INSTRUCTION_PLAIN || effect.target.kind != OPERAND_MEMORY ||
             instruction->flags & USES_SHADOW || effect.operation == OPERATION_COMPARE)
        return;
    note_word(&effect, 0, &out);
    if (effect.is_relative)
        probe->bias_at = out.bytes.count - 2 * sizeof(uint32_t);
    if (effect.size > sizeof(uint64_t) && effect.base != NO_REGISTER)
        note_word(&effect, sizeof(uint64_t), &out);
    for (; probe->note_size < out.bytes.count; probe->note_size++)
        probe->note[probe->note_size] = out.bytes.items[probe->note_size];
    vec_free(&out.bytes);
}
