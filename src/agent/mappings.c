/* What a run maps between the regions that were there is unmapped after it. What it maps over one
 * of them, as a sanitizer's allocator does, is only opened and closed again, and keeps its pages.
 */
#include "agent/resident.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    MAX_REGIONS = 4096,
    MAX_CHANGES = 1024,
    MAPS_SIZE = 1 << 20,
    MAX_STACK = 1 << 30,
    MAX_MAPPED_AHEAD = 4 << 20,
    MAX_CLEARED = 1 << 20, /* more is given back to the kernel, and faults again */
    READ_WRITE = PROT_READ | PROT_WRITE,
};
#define ADDRESS_END ((1UL << 47) - AGENT_PAGE)

struct region {
    struct span span;
    struct span added;   /* holds all that this run mapped in the gap before the region */
    struct span changed; /* holds all of the region whose protection this run set */
    int protection;
    bool is_private, is_anonymous;
    bool is_tracked; /* it can be written, or could in some run */
    bool is_blank;   /* it starts as zeros that cannot be reached */
};

struct change {
    struct span span;
    int protection;
};

static struct {
    uint64_t aside;
    long program_break;
    long faults; /* of this run, less those that are known to have hit no new page of a region */
    bool moved_break, tracks_more;
    size_t count, change_count;
    struct region regions[MAX_REGIONS]; /* the last is empty, and lies at the end */
    struct change changes[MAX_CHANGES];
    char maps[MAPS_SIZE];
} * state;

static void require(bool condition)
{
    if (!condition)
        resident_give_up();
}

/* Moves past the number, and the character after it. */
static uint64_t read_hex(const char **text)
{
    for (uint64_t value = 0;;) {
        char digit = *(*text)++;
        if ((digit < '0' || digit > '9') && (digit < 'a' || digit > 'f'))
            return value;
        value = value * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
}

/* The stack grows without a system call, so its region is all that it may come to. */
static void extend_stack(struct region *stack)
{
    struct rlimit limit;
    require(!OWN(getrlimit, RLIMIT_STACK, &limit));
    uint64_t size = limit.rlim_cur < MAX_STACK ? limit.rlim_cur & -AGENT_PAGE : MAX_STACK;
    if (stack->span.end - size < stack->span.start && stack->span.end - size > stack[-1].span.end)
        stack->span.start = stack->span.end - size;
}

static void add_region(struct region region)
{
    struct region *last = &state->regions[state->count - !!state->count];
    require(state->count < MAX_REGIONS);
    if (last->span.end == region.span.start && last->protection == region.protection &&
        last->is_private == region.is_private && last->is_anonymous == region.is_anonymous)
        last->span.end = region.span.end;
    else
        state->regions[state->count++] = region;
}

/* Takes a line of /proc/self/maps, and returns the next. */
static const char *read_region(const char *text)
{
    static const char stack[] = " [stack]";
    struct region region = {0};
    region.span.start = read_hex(&text);
    region.span.end = read_hex(&text);
    region.protection = (text[0] == 'r' ? PROT_READ : 0) | (text[1] == 'w' ? PROT_WRITE : 0) |
                        (text[2] == 'x' ? PROT_EXEC : 0);
    region.is_private = text[3] == 'p' && region.span.start != state->aside;
    text += sizeof "rwxp";
    for (int field = 0; field < 4; field++) /* the offset, the device's two numbers, the inode */
        region.is_anonymous = !read_hex(&text);
    while (*text != '\n')
        text++;
    if (region.span.end <= ADDRESS_END)
        add_region(region);
    if (same_bytes((const uint8_t *)text - (sizeof stack - 1), (const uint8_t *)stack,
                   sizeof stack - 1))
        extend_stack(&state->regions[state->count - 1]);
    return text + 1;
}

static void read_regions(void)
{
    long fd = OWN(open, "/proc/self/maps", O_RDONLY), size = 0;
    for (long got; (got = OWN(read, fd, state->maps + size, MAPS_SIZE - size)); size += got)
        require(got > 0 && size + got < MAPS_SIZE);
    OWN(close, fd);
    for (const char *line = state->maps; line < state->maps + size;)
        line = read_region(line);
    require(state->count < MAX_REGIONS);
    state->regions[state->count++].span = (struct span){ADDRESS_END, UINT64_MAX};
}

static void refuse_content(struct span span)
{
    resident_give_up();
}

static void track(struct region *region)
{
    region->is_tracked = state->tracks_more = true;
    region->is_blank = !region->protection && region->is_anonymous;
    pages_find(region->span, region->protection & PROT_READ ? pages_save : refuse_content);
    pages_commit();
}

#define each_region(region) \
    for (struct region * (region) = state->regions; (region) < state->regions + state->count; \
         (region)++)

void mappings_save(uint64_t aside)
{
    state = resident_allocate(sizeof *state);
    state->aside = aside;
    state->program_break = OWN(brk, 0);
    read_regions();
    each_region(region) if (region->is_private && region->protection & PROT_WRITE) track(region);
}

/* The region that holds the address, or else the next. */
static struct region *region_from(uint64_t address)
{
    size_t low = 0, high = state->count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (state->regions[middle].span.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return &state->regions[low];
}

static struct span span_of(uint64_t start, uint64_t size)
{
    require(start < ADDRESS_END && size < ADDRESS_END);
    return (struct span){start, start + ((size + AGENT_PAGE - 1) & -AGENT_PAGE)};
}

static bool is_in_gap(struct span span)
{
    return span.end <= region_from(span.start)->span.start;
}

static void widen(struct span *hull, struct span span)
{
    hull->start = hull->end && hull->start < span.start ? hull->start : span.start;
    hull->end = hull->end > span.end ? hull->end : span.end;
}

static long note_added(long address, uint64_t size)
{
    if (address >= 0) {
        struct span span = span_of(address, size);
        require(is_in_gap(span));
        widen(&region_from(span.start)->added, span);
    }
    return address;
}

/* Each of these pages took a fault. The search for written pages is slow, and is spared if that
 * accounts for all faults. */
static void explain_faults(struct span span)
{
    state->faults -= (long)(span.end - span.start) / AGENT_PAGE;
}

static long unmap(struct span span)
{
    require(span.start % AGENT_PAGE == 0);
    pages_find(span, explain_faults);
    return OWN(munmap, span.start, span.end - span.start);
}

static struct region *region_around(struct span span)
{
    struct region *region = region_from(span.start);
    require(region->is_private && region->span.start <= span.start &&
            span.end <= region->span.end && span.start % AGENT_PAGE == 0 && span.start < span.end);
    if (!region->is_tracked)
        track(region);
    return region;
}

static long set_protection(struct span span, int protection)
{
    return OWN(mprotect, span.start, span.end - span.start, protection);
}

static long protect(struct span span, int protection)
{
    struct region *region = region_around(span);
    if (protection == region->protection && !region->changed.end)
        return 0;
    require(state->change_count < MAX_CHANGES && !set_protection(span, protection));
    widen(&region->changed, span);
    for (struct change *change = state->changes; change < state->changes + state->change_count;
         change++)
        if (change->span.end == span.start && change->protection == protection &&
            span.end <= region->span.end && change->span.start >= region->span.start) {
            change->span.end = span.end;
            return 0;
        }
    state->changes[state->change_count++] = (struct change){span, protection};
    return 0;
}

static bool was_changed(struct span span)
{
    for (size_t i = 0; i < state->change_count; i++)
        if (state->changes[i].span.start < span.end && span.start < state->changes[i].span.end)
            return true;
    return false;
}

static long make_zeros(struct span span)
{
    const struct region *region = region_around(span);
    require(region->is_anonymous && (region->is_blank || region->protection & PROT_WRITE));
    if (was_changed(span) || (!region->is_blank && span.end - span.start > MAX_CLEARED)) {
        pages_make_hot(span);
        require(!OWN(madvise, span.start, span.end - span.start, MADV_DONTNEED));
    } else if (!region->is_blank) {
        pages_find(span, pages_clear);
    }
    return 0;
}

/* A fault in a file's mapping brings in several pages, so they are all taken now, and counted. */
static long map_ahead(struct call call)
{
    call.arguments[3] |= MAP_POPULATE;
    long before = resident_count_faults(), address = call_make(&call);
    state->faults -= resident_count_faults() - before;
    return address;
}

static long serve_mmap(const struct call *call)
{
    const long *a = call->arguments, flags = a[3] & ~MAP_NORESERVE;
    require(!(flags & (MAP_GROWSDOWN | MAP_LOCKED)) &&
            (flags & MAP_ANONYMOUS || a[4] < PAGEMAP_FD || a[4] > LAST_OWN_FD));
    bool is_small_file = !(flags & MAP_ANONYMOUS) && a[2] == PROT_READ && a[1] <= MAX_MAPPED_AHEAD;
    if (!(flags & MAP_FIXED) || is_in_gap(span_of(a[0], a[1])))
        return note_added(is_small_file ? map_ahead(*call) : call_make(call), a[1]);
    require(flags == (MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS));
    make_zeros(span_of(a[0], a[1]));
    protect(span_of(a[0], a[1]), (int)a[2]);
    return a[0];
}

static long serve_madvise(struct span span, const struct call *call)
{
    switch (call->arguments[2]) {
    case MADV_DONTNEED:
    case MADV_FREE:
        return is_in_gap(span) ? call_make(call) : make_zeros(span);
    case MADV_NORMAL:
    case MADV_RANDOM:
    case MADV_SEQUENTIAL:
    case MADV_WILLNEED:
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
    case MADV_DONTDUMP:
    case MADV_DODUMP:
    case MADV_POPULATE_READ:
        return 0;
    default:
        resident_give_up();
    }
}

long mappings_serve(const struct call *call)
{
    const long *a = call->arguments;
    if (call->number == SYS_mmap)
        return serve_mmap(call);
    if (call->number == SYS_brk) {
        require(!a[0] || a[0] >= state->program_break);
        state->moved_break = true;
        return call_make(call);
    }
    struct span span = span_of(a[0], a[1]);
    if (call->number == SYS_madvise)
        return serve_madvise(span, call);
    if (call->number == SYS_mprotect && !is_in_gap(span))
        return protect(span, (int)a[2]);
    require(is_in_gap(span));
    if (call->number == SYS_munmap)
        return unmap(span);
    if (call->number == SYS_mprotect)
        return call_make(call);
    require(!(a[3] & ~MREMAP_MAYMOVE) && a[1]);
    return note_added(call_make(call), a[2]);
}

static void learn(struct span span)
{
    state->faults -= pages_learn(span, region_from(span.start)->is_anonymous);
}

static void restore(struct span span)
{
    if (state->faults || state->tracks_more) {
        pages_find(span, learn);
        pages_commit();
    }
    pages_restore(span);
}

static void remove_added(void)
{
    if (state->moved_break) {
        uint64_t start = span_of(0, state->program_break).end;
        pages_find((struct span){start, span_of(0, OWN(brk, 0)).end}, explain_faults);
        require(OWN(brk, state->program_break) == state->program_break);
    }
    each_region(region) if (region->added.end) require(!unmap(region->added));
}

void mappings_restore(long faults)
{
    state->faults += faults;
    remove_added();
    const struct change *end = state->changes + state->change_count;
    for (const struct change *change = state->changes; change < end; change++)
        if ((change->protection & READ_WRITE) != READ_WRITE)
            require(!set_protection(change->span, READ_WRITE));
    for (const struct change *change = state->changes; change < end; change++) {
        long unexplained = state->faults;
        restore(change->span);
        /* Any flag keeps the kernel from joining it to its neighbours, to split it off again. */
        if (state->faults != unexplained)
            OWN(madvise, change->span.start, change->span.end - change->span.start, MADV_DONTFORK);
    }
    each_region(region)
    {
        if (region->is_tracked && region->protection & PROT_WRITE)
            restore(region->span);
        if (region->changed.end)
            require(!set_protection(region->changed, region->protection));
        region->added = region->changed = (struct span){0};
    }
    pages_sweep();
    state->change_count = state->faults = 0;
    state->moved_break = state->tracks_more = false;
}
