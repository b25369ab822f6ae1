/* Code that is generated at run time has no unwind tables, so the call that led into it is sought
 * on the stack. Any read here may fault, which ends the unwinding. */
#include "agent/agent.h"

#include <unwind.h>

enum { WORD = 8, MAX_SEARCH = 1 << 16, MAX_FRAME = 1 << 20, SAVED_REGISTERS = 8 };
enum { DIRECT_CALL_SIZE = 5, DIRECT_CALL = 0xe8, INDIRECT = 0xff, EXTENSION = 0x38, CALL = 0x10 };
enum call { CALL_NONE, CALL_DIRECT, CALL_INDIRECT };

static uint64_t word_at(uint64_t address)
{
    return *(const volatile uint64_t *)address;
}

bool generated_lacks_tables(uint64_t address)
{
    return !_Unwind_FindEnclosingFunction((void *)(address + 1));
}

/* The call that returns to `address`. */
static enum call call_before(uint64_t address)
{
    static const uint8_t indirect_sizes[] = {2, 3, 4, 6, 7};
    if (address < AGENT_PAGE || generated_lacks_tables(address - 1))
        return CALL_NONE;
    size_t size = modules_call_size(address);
    if (size)
        return size == DIRECT_CALL_SIZE ? CALL_DIRECT : CALL_INDIRECT;
    const uint8_t *end = (const uint8_t *)address;
    for (size_t i = 0; i < sizeof indirect_sizes; i++)
        if (end[-indirect_sizes[i]] == INDIRECT && (end[1 - indirect_sizes[i]] & EXTENSION) == CALL)
            return CALL_INDIRECT;
    return end[-DIRECT_CALL_SIZE] == DIRECT_CALL ? CALL_DIRECT : CALL_NONE;
}

/* The frame pointer of the caller that returns through `slot`. Generated code that has another use
 * for the register has pushed it first. */
static uint64_t find_base(uint64_t slot, uint64_t base)
{
    for (uint64_t i = 1; base - slot > MAX_FRAME && i <= SAVED_REGISTERS; i++)
        base = word_at(slot - i * WORD);
    return base;
}

/* A frame's unused words hold old return addresses. So a direct call, whose callee must have jumped
 * on, counts only where the stack pointer or a frame pointer vouches for it. */
bool generated_find_caller(struct unwind_point *point)
{
    uint64_t base = point->base;
    for (uint64_t slot = point->stack; slot < point->stack + MAX_SEARCH; slot += WORD) {
        bool is_linked = slot == base + WORD;
        if (is_linked)
            base = word_at(base);
        enum call call = call_before(word_at(slot));
        if (call == CALL_INDIRECT || (call == CALL_DIRECT && (is_linked || slot == point->stack))) {
            *point = (struct unwind_point){word_at(slot) - 1, slot + WORD, find_base(slot, base)};
            return true;
        }
    }
    return false;
}
