/* A trap at the start of each function, which is removed when it is first hit. */
#include "agent/agent.h"

#include <sys/mman.h>

enum { INT3 = 0xcc };

static struct trapped {
    uint64_t bias;
    struct agent_trap *traps;
    size_t count;
} trapped[AGENT_MAX_MODULES];
static size_t trapped_count;

static long unprotect(uint64_t start, uint64_t end, int protection)
{
    uint64_t page = start & -(uint64_t)AGENT_PAGE;
    return SYS(mprotect, page, end - page, PROT_READ | PROT_WRITE | protection);
}

int traps_install(const struct agent_copy *file, uint64_t bias)
{
    struct agent_trap *traps = (struct agent_trap *)((uint64_t)file + file->traps.offset);
    size_t count = file->traps.size / sizeof *traps;
    long failure =
        unprotect((uint64_t)traps, (uint64_t)(traps + count), 0)
            ?: unprotect(bias + traps->address, bias + traps[count - 1].address + 1, PROT_EXEC);
    if (failure)
        return (int)-failure;
    for (size_t i = 0; i < count; i++)
        *(volatile uint8_t *)(bias + traps[i].address) = INT3;
    trapped[trapped_count++] = (struct trapped){bias, traps, count};
    return 0;
}

static struct agent_trap *find_trap(const struct trapped *module, uint64_t address)
{
    size_t low = 0, high = module->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (module->traps[middle].address == address)
            return &module->traps[middle];
        if (module->traps[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

bool traps_serve(uint64_t address)
{
    for (const struct trapped *module = trapped; module < trapped + trapped_count; module++) {
        struct agent_trap *trap = find_trap(module, address - module->bias);
        if (trap) {
            trap->was_hit = true;
            *(volatile uint8_t *)address = trap->original;
            return true;
        }
    }
    return false;
}
