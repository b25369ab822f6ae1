/* Maps a module's instrumented copy next to it, and translates addresses between the two. */
#include "agent/agent.h"

#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2L << 20)
#define REL32_REACH (0x7fffffffL - HUGE_PAGE)

enum { LONGEST_INSTRUCTION = 15 };
enum { WRITABLE_CODE = PROT_READ | PROT_WRITE | PROT_EXEC };

typedef uint32_t field __attribute__((aligned(1), may_alias));

static struct installed {
    uint64_t bias, code, code_size;
    const struct agent_location *locations;
    size_t location_count;
    const struct agent_probe *probes;
    size_t probe_count;
    const uint64_t *returns; /* of its calls; they end at `code` */
    long twin;               /* the code without its probes; or with them, while that is in place */
} installed[AGENT_MAX_MODULES];
static size_t installed_count;

/* Walks the loader's list without its lock, which a crashing thread may hold. */
void modules_list(struct agent_modules *ret)
{
    uint32_t count = 0;
    for (struct link_map *map = _r_debug.r_map; map && count < AGENT_MAX_MODULES;
         map = map->l_next) {
        struct agent_module *module = &ret->items[count++];
        module->bias = map->l_addr;
        copy_text(module->path, map->l_name, sizeof module->path);
    }
    ret->count = count;
}

uint32_t modules_count(void)
{
    uint32_t count = 0;
    for (struct link_map *map = _r_debug.r_map; map && count < AGENT_MAX_MODULES; map = map->l_next)
        count++;
    return count;
}

static bool map_at(long address, long size)
{
    long got = SYS(mmap, address, size, WRITABLE_CODE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (got > 0 && got != address)
        SYS(munmap, got, size);
    return got == address;
}

/* Every rel32 between the module and its copy must reach. Below the module is tried first, then
 * from far above, since the heap grows up from the end of an executable. */
static long map_near(long start, long end, long size)
{
    for (long at = (start - size) & -HUGE_PAGE; at > 0 && end - at < REL32_REACH; at -= HUGE_PAGE)
        if (map_at(at, size))
            return at;
    for (long at = (start + REL32_REACH - size) & -HUGE_PAGE; at > end; at -= HUGE_PAGE)
        if (map_at(at, size))
            return at;
    return 0;
}

static void fix_up(char *code, const char *file, struct agent_part fixups, long distance)
{
    const uint32_t *offsets = (const uint32_t *)(file + fixups.offset);
    for (size_t i = 0; i < fixups.size / sizeof *offsets; i++)
        *(field *)(code + offsets[i]) += (uint32_t)distance;
}

static char *map_copy(const struct agent_copy *copy, long bias)
{
    const char *file = (const char *)copy;
    long size = (long)(copy->returns.size + copy->code.size);
    uint64_t *returns =
        (uint64_t *)map_near(bias + (long)copy->module_start, bias + (long)copy->module_end, size);
    if (!returns)
        return NULL;
    /* Huge pages keep a large copy from slowing every fork. */
    SYS(madvise, returns, size, MADV_HUGEPAGE);
    const uint64_t *offsets = (const uint64_t *)(file + copy->returns.offset);
    for (size_t i = 0; i < copy->returns.size / sizeof *returns; i++)
        returns[i] = offsets[i] + bias;
    char *code = (char *)returns + copy->returns.size;
    copy_bytes(code, file + copy->code.offset, copy->code.size);
    fix_up(code, file, copy->code_fixups, bias - (long)code);
    SYS(mprotect, returns, size, PROT_READ | PROT_EXEC);
    return code;
}

static void fill_with_nops(char *code, size_t size)
{
    enum { LONGEST = 8 };
    static const uint8_t nops[LONGEST][LONGEST] = {{0x90},
                                                   {0x66, 0x90},
                                                   {0x0f, 0x1f},
                                                   {0x0f, 0x1f, 0x40},
                                                   {0x0f, 0x1f, 0x44},
                                                   {0x66, 0x0f, 0x1f, 0x44},
                                                   {0x0f, 0x1f, 0x80},
                                                   {0x0f, 0x1f, 0x84}};
    for (size_t length; size; size -= length, code += length) {
        length = size < LONGEST ? size : LONGEST;
        for (size_t i = 0; i < length; i++)
            code[i] = (char)nops[length - 1][i];
    }
}

static long whole_pages(uint64_t size)
{
    return ((long)size + AGENT_PAGE - 1) & -AGENT_PAGE;
}

/* The twin is followed by as much room again, which the code passes through in a swap. */
static int make_twin(struct installed *module)
{
    long size = whole_pages(module->code_size);
    module->twin = SYS(mmap, NULL, 2 * size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (module->twin < 0)
        return ENOMEM;
    char *twin = (char *)module->twin;
    copy_bytes(twin, (const char *)module->code, module->code_size);
    for (size_t i = 0; i < module->probe_count; i++) {
        const struct agent_probe *probe = &module->probes[i];
        char *code = twin + probe->start;
        copy_bytes(code, probe->note, probe->note_size);
        if (probe->bias_at)
            *(field *)(code + probe->bias_at) += (uint32_t)module->bias;
        fill_with_nops(code + probe->note_size, probe->end - probe->start - probe->note_size);
    }
    SYS(mprotect, twin, size, PROT_READ | PROT_EXEC);
    return 0;
}

void modules_swap_twins(void)
{
    enum { MOVE = MREMAP_MAYMOVE | MREMAP_FIXED };
    for (struct installed *module = installed; module < installed + installed_count; module++) {
        long size = whole_pages(module->code_size);
        if (!module->twin)
            continue;
        SYS(mremap, module->code, size, size, MOVE, module->twin + size);
        SYS(mremap, module->twin, size, size, MOVE, module->code);
        SYS(mremap, module->twin + size, size, size, MOVE, module->twin);
        SYS(mmap, module->twin + size, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
            0);
    }
}

static int redirect_text(const struct agent_copy *copy, long bias, const char *code)
{
    const char *file = (const char *)copy, *bytes = file + copy->text.offset;
    const struct agent_part *piece = (const struct agent_part *)(file + copy->pieces.offset),
                            *end = piece + copy->pieces.size / sizeof *piece;
    char *text = (char *)(bias + copy->text_start);
    long page = (long)text & -AGENT_PAGE,
         size = (long)(text + end[-1].offset + end[-1].size) - page;
    long failure = SYS(mprotect, page, size, WRITABLE_CODE);
    if (failure)
        return (int)-failure;
    for (; piece < end; bytes += piece++->size)
        copy_bytes(text + piece->offset, bytes, piece->size);
    fix_up(text, file, copy->text_fixups, (long)code - bias);
    SYS(mprotect, page, size, PROT_READ | PROT_EXEC);
    return 0;
}

int modules_install(struct agent_module *module, int copy_fd)
{
    long file =
        SYS(mmap, NULL, SYS(lseek, copy_fd, 0, SEEK_END), PROT_READ, MAP_SHARED, copy_fd, 0);
    if (file < 0)
        return (int)-file;
    const struct agent_copy *copy = (const struct agent_copy *)file;
    if (copy->traps.size)
        return traps_install(copy, module->bias);
    char *code = map_copy(copy, (long)module->bias);
    if (!code) { /* a lack of memory may pass; a lack of addresses near the module will not */
        long anywhere = SYS(mmap, NULL, copy->returns.size + copy->code.size,
                            PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return anywhere < 0 ? ENOMEM : EADDRNOTAVAIL;
    }
    module->copy = (uint64_t)code;
    struct installed *added = &installed[installed_count++];
    *added = (struct installed){
        .bias = module->bias,
        .code = module->copy,
        .code_size = copy->code.size,
        .returns = (const uint64_t *)(code - copy->returns.size),
        .locations = (const struct agent_location *)(file + copy->locations.offset),
        .location_count = copy->locations.size / sizeof(struct agent_location),
        .probes = (const struct agent_probe *)(file + copy->probes.offset),
        .probe_count = copy->probes.size / sizeof(struct agent_probe),
    };
    return (added->probe_count ? make_twin(added) : 0)
               ?: redirect_text(copy, (long)module->bias, code);
}

void modules_protect(int protection)
{
    for (size_t i = 0; i < installed_count; i++)
        SYS(mprotect, installed[i].code, installed[i].code_size, protection);
}

/* The last location at or before `offset`, or NULL. */
static const struct agent_location *locate(const struct installed *module, uint64_t offset,
                                           bool in_copy)
{
    size_t low = 0, high = module->location_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct agent_location *location = &module->locations[middle];
        if ((in_copy ? location->copy : location->original) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &module->locations[low - 1] : NULL;
}

uint64_t modules_to_original(uint64_t address)
{
    for (const struct installed *module = installed; module < installed + installed_count;
         module++) {
        if (address - module->code >= module->code_size)
            continue;
        /* The step recorder comes before the first instruction. */
        return module->bias +
               (locate(module, address - module->code, true) ?: module->locations)->original;
    }
    return 0;
}

/* The first probe at or after `offset`, or NULL. */
static const struct agent_probe *find_probe(const struct installed *module, uint32_t offset)
{
    size_t low = 0, high = module->probe_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (module->probes[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < module->probe_count ? &module->probes[low] : NULL;
}

uint64_t modules_resume_of(uint64_t address)
{
    for (const struct installed *module = installed; module < installed + installed_count;
         module++) {
        uint64_t offset = address - module->bias;
        const struct agent_location *location = locate(module, offset, false);
        if (!location || offset - location->original >= LONGEST_INSTRUCTION)
            continue;
        const struct agent_probe *probe = find_probe(module, location->copy);
        if (probe && locate(module, probe->start, true) == location)
            return module->code + probe->end;
    }
    return 0;
}

uint64_t modules_to_copy(uint64_t address)
{
    for (const struct installed *module = installed; module < installed + installed_count;
         module++) {
        const struct agent_location *location = locate(module, address - module->bias, false);
        if (location && module->bias + location->original == address)
            return module->code + location->copy;
    }
    return 0;
}

size_t modules_call_size(uint64_t address)
{
    for (const struct installed *module = installed; module < installed + installed_count;
         module++) {
        uint64_t offset = address - module->bias;
        const struct agent_location *call = locate(module, offset - 1, false);
        if (!call || offset - call->original > LONGEST_INSTRUCTION)
            continue;
        for (const uint64_t *at = module->returns; (uint64_t)at < module->code; at++)
            if (*at == address)
                return offset - call->original;
    }
    return 0;
}
