/* Applies a run's patches to the child's private copy. Each turns a slot, which is a nop, into a
 * jump to a stub that saves the registers and calls patches_serve(). */
#include "agent/agent.h"
#include "agent/hooks.h"

#include <sys/mman.h>

enum { STUB_SIZE = 32, RED_ZONE = 128, BLANK_SIZE = 1 << 16 };

void patches_enter(void);
void patches_serve(uint64_t *registers, uint64_t first);

/* What a NULL or wild pointer is pointed at. */
static _Alignas(AGENT_PAGE) char blank[BLANK_SIZE];
static struct agent_patch patches[AGENT_MAX_PATCHES]; /* out of the target's reach */
static uint32_t patch_count;
static uint64_t call_stacks[AGENT_MAX_PATCHES + 1]; /* by caller: the stack while it is under way */
static int64_t last_values[AGENT_MAX_PATCHES + 1];  /* by a patch's number from 1 */
static bool has_value[AGENT_MAX_PATCHES + 1] = {true};
static bool has_repaired;

/* The registers are pushed so that they lie in encoding order. */
__asm__(".text\n"
        "patches_enter: pushfq\n"
        "push %r15; push %r14; push %r13; push %r12; push %r11; push %r10; push %r9; push %r8\n"
        "push %rdi; push %rsi; push %rbp; push %rsp; push %rbx; push %rdx; push %rcx; push %rax\n"
        "mov %rsp, %rdi; mov 144(%rsp), %rsi; mov %rsp, %rbx; and $-16, %rsp; cld\n"
        "call patches_serve\n"
        "mov %rbx, %rsp\n"
        "pop %rax; pop %rcx; pop %rdx; pop %rbx; pop %rbp; pop %rbp; pop %rsi; pop %rdi\n"
        "pop %r8; pop %r9; pop %r10; pop %r11; pop %r12; pop %r13; pop %r14; pop %r15\n"
        "popfq; ret $8\n");

#define NO_VECTORS __attribute__((target("general-regs-only")))

NO_VECTORS static void unpoison(const struct agent_patch *patch)
{
    _Alignas(16) char vectors[512];
    __asm__ volatile("fxsave %0" : "=m"(vectors));
    if (hooks.asan_unpoison_memory_region)
        hooks.asan_unpoison_memory_region((void *)patch->low, patch->high - patch->low);
    __asm__ volatile("fxrstor %0" : : "m"(vectors));
}

NO_VECTORS static void observe(struct agent_result *result, uint64_t value, uint64_t other)
{
    int64_t difference = (int64_t)(value - other);
    result->low = !result->hits || difference < result->low ? difference : result->low;
    result->high = !result->hits || difference > result->high ? difference : result->high;
    result->last = difference;
    result->zeros += value == other;
    result->above += value > other;
    result->hits_since_repair += has_repaired;
    result->hits++;
}

/* By ASan's shadow memory, which only the upper part of the address space has for a heap. */
NO_VECTORS static bool is_freed(uint64_t address)
{
    enum { SHADOW_OFFSET = 0x7fff8000, FREED_MARK = 0xfd };
    return hooks.asan_unpoison_memory_region && address >> 45 && !(address >> 47) &&
           *(const uint8_t *)((address >> 3) + SHADOW_OFFSET) == FREED_MARK;
}

NO_VECTORS static uint64_t operand(uint16_t number)
{
    const struct agent_patch *patch = number && number <= patch_count ? &patches[number - 1] : NULL;
    uint64_t value = last_values[number];
    return patch ? value * (patch->factor ?: 1) * (patch->times ? last_values[patch->times] : 1)
                 : value;
}

NO_VECTORS static void watch(const struct agent_patch *patch, struct agent_result *result,
                             uint64_t value)
{
    value += last_values[patch->plus];
    if (patch->action == AGENT_FREED)
        observe(result, is_freed(value), 0);
    else if (has_value[patch->plus] && has_value[patch->minus] && has_value[patch->against])
        observe(result, value + patch->value - last_values[patch->minus], operand(patch->against));
}

NO_VECTORS static void repair(const struct agent_patch *patch, struct agent_result *result,
                              uint64_t *reg)
{
    unsigned unused = 64 - 8 * patch->size;
    int64_t value = (int64_t)(*reg << unused) >> unused;
    observe(result, value, 0);
    if (patch->action != AGENT_REVIVE && (value < patch->low || value > patch->high))
        return;
    has_repaired = true;
    result->repairs++;
    uint64_t mask = ~0UL >> unused, kept = patch->size < 4 ? *reg & ~mask : 0;
    if (patch->action == AGENT_REVIVE)
        unpoison(patch);
    else if (patch->action == AGENT_BLANK)
        *reg = (uint64_t)blank + BLANK_SIZE / 2;
    else
        *reg = kept | (((patch->action == AGENT_ADD ? *reg : 0) + patch->value) & mask);
}

NO_VECTORS static bool is_active(const struct agent_patch *patch, const uint64_t *registers)
{
    return patch->action < AGENT_ENTER &&
           (!patch->caller ||
            (uint64_t)registers < call_stacks[patch->caller % (AGENT_MAX_PATCHES + 1)]);
}

/* False if the way to the value leads through NULL. */
NO_VECTORS static bool take_value(const struct agent_patch *patch, const uint64_t *registers,
                                  int64_t *ret)
{
    enum { STACK = 4, PUSHED = 19 * 8 + RED_ZONE, NULL_PAGES = 1 << 16 };
    uint64_t value = patch->reg == STACK ? (uint64_t)registers + PUSHED
                     : patch->reg < 16   ? registers[patch->reg]
                                         : 0;
    for (unsigned i = 0; i < patch->loads; i++) {
        const volatile uint8_t *bytes = (const uint8_t *)(value + patch->offsets[i]);
        if ((uint64_t)bytes < NULL_PAGES)
            return false;
        for (unsigned at = i + 1 < patch->loads ? 8 : patch->size; at-- > 0;)
            value = value << 8 | bytes[at];
    }
    unsigned unused = 64 - 8 * patch->size;
    value = (value + patch->offsets[patch->loads]) << unused;
    *ret = patch->is_unsigned ? (int64_t)(value >> unused) : (int64_t)value >> unused;
    return true;
}

NO_VECTORS __attribute__((used)) void patches_serve(uint64_t *registers, uint64_t first)
{
    uint64_t end = first;
    /* All of a slot's values are taken first, since one may be compared with another. */
    for (; end < patch_count && patches[end].slot == patches[first].slot; end++) {
        const struct agent_patch *patch = &patches[end];
        if (patch->action >= AGENT_ENTER)
            call_stacks[patch->caller % (AGENT_MAX_PATCHES + 1)] =
                patch->action == AGENT_ENTER ? (uint64_t)registers : 0;
        if (!is_active(patch, registers))
            continue;
        has_value[end + 1] = take_value(patch, registers, &last_values[end + 1]);
    }
    for (uint64_t i = first; i < end; i++) {
        const struct agent_patch *patch = &patches[i];
        if (!is_active(patch, registers) || !has_value[i + 1])
            continue;
        if (patch->action == AGENT_PROBE || patch->action == AGENT_FREED)
            watch(patch, &shared->results[i], last_values[i + 1]);
        else
            repair(patch, &shared->results[i], &registers[patch->reg % 16]);
    }
}

static uint8_t *put_jump(uint8_t *at, uint8_t opcode, const uint8_t *target)
{
    int32_t distance = (int32_t)(target - (at + AGENT_SLOT_SIZE));
    *at = opcode;
    copy_bytes(at + 1, &distance, sizeof distance);
    return at + AGENT_SLOT_SIZE;
}

/* A copy starts with room for the stubs, so that they are within a jump's reach. The first stub's
 * place holds a long jump to patches_enter(). */
static void install(const struct agent_patch *patch, uint32_t index)
{
    static const uint8_t far[] = {0xff, 0x25, 0, 0, 0, 0};               /* jmp *0(%rip) */
    static const uint8_t lower[] = {0x48, 0x8d, 0x64, 0x24, 0x80, 0x68}; /* lea -128; push */
    static const uint8_t raise[] = {0x48, 0x8d, 0xa4, 0x24, RED_ZONE, 0, 0, 0};
    uint8_t *code = (uint8_t *)patch->code, *slot = (uint8_t *)patch->slot,
            *stub = code + (index + 1UL) * STUB_SIZE, *at = stub;
    void (*enter)(void) = patches_enter;
    copy_bytes(code, far, sizeof far);
    copy_bytes(code + sizeof far, &enter, sizeof enter);
    copy_bytes(at, lower, sizeof lower);
    copy_bytes(at + sizeof lower, &index, sizeof index);
    at = put_jump(at + sizeof lower + sizeof index, 0xe8, code);
    copy_bytes(at, raise, sizeof raise);
    put_jump(at + sizeof raise, 0xe9, slot + AGENT_SLOT_SIZE);
    put_jump(slot, 0xe9, stub);
}

void patches_begin_run(void)
{
    _Static_assert((AGENT_MAX_PATCHES + 1) * STUB_SIZE <= AGENT_STUBS_SIZE, "room for the stubs");
    patch_count = shared->patch_count;
    if (!patch_count)
        return;
    copy_bytes(patches, shared->patches, patch_count * sizeof *patches);
    modules_protect(PROT_READ | PROT_WRITE | PROT_EXEC);
    for (uint32_t i = 0; i < patch_count; i++)
        if (!i || patches[i].slot != patches[i - 1].slot)
            install(&patches[i], i);
    modules_protect(PROT_READ | PROT_EXEC);
}
