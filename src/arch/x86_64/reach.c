#include "arch/x86_64/reach.h"

#include "elf/unwind.h"

enum { LEAST_ALIGNMENT = 8, INT3 = 0xcc };

enum mark {
    REACHED = 1 << 0,
    NAMED = 1 << 1,         /* by a rip-relative operand */
    BRANCHED_INTO = 1 << 2, /* from another function, as a function's cold part is */
};

struct search {
    struct code *code;
    uint8_t *marks; /* one for each instruction */
    VEC(const struct instruction *) pending;
};

static uint8_t *marks_of(const struct search *search, const struct instruction *instruction)
{
    return &search->marks[instruction - search->code->instructions.items];
}

static void reach(struct search *search, const struct instruction *instruction)
{
    if (!instruction || *marks_of(search, instruction) & REACHED)
        return;
    *marks_of(search, instruction) |= REACHED;
    vec_push(&search->pending, instruction);
}

static void follow(struct search *search)
{
    const struct code *code = search->code;
    while (search->pending.count) {
        const struct instruction *at = search->pending.items[--search->pending.count];
        if (at->target && !at->rip_offset)
            reach(search, code_find(code, at->target));
        if (code_falls_through(code, at))
            reach(search, code_next(code, at));
    }
}

static const struct instruction *function_end(const struct code *code,
                                              const struct instruction *first)
{
    do
        first++;
    while (first <= vec_last(&code->instructions) && !(first->flags & STARTS_FUNCTION));
    return first;
}

static void mark_targets(struct search *search, const struct instruction *first,
                         const struct instruction *end)
{
    for (const struct instruction *at = first; at < end; at++) {
        const struct instruction *target = code_find(search->code, at->target);
        if (target && at->rip_offset)
            *marks_of(search, target) |= NAMED;
        else if (target && instruction_is_branch(at) && (target < first || target >= end))
            *marks_of(search, target) |= BRANCHED_INTO;
    }
}

/* An address inside a function is taken for a label only if an indirect jump could lead there. */
static void reach_labels(struct search *search, const struct instruction *first,
                         const struct instruction *end)
{
    const struct symbol *symbol = image_function_at(search->code->image, first->address);
    bool has_labels = symbol && strstr(symbol->name, ".cold");
    for (const struct instruction *at = first; at < end; at++)
        has_labels |= (at->kind == INSTRUCTION_INDIRECT_JUMP && !at->rip_offset) ||
                      *marks_of(search, at) & BRANCHED_INTO;
    for (const struct instruction *at = first; has_labels && at < end; at++)
        if (at->flags & IS_ENTRY)
            reach(search, at);
}

/* Whether these instructions only align the next, so that jumps to the copy may use their room. */
static bool is_alignment(const struct search *search, const struct instruction *first,
                         const struct instruction *last)
{
    for (const struct instruction *at = first; at <= last; at++) {
        bool is_filler = at->kind == INSTRUCTION_PADDING ||
                         *image_bytes(search->code->image, at->address, 1) == INT3;
        if (!is_filler || at->flags & IS_ENTRY || *marks_of(search, at) & NAMED)
            return false;
    }
    return (last->address + last->length) % LEAST_ALIGNMENT == 0;
}

static void keep(struct code *code, const struct instruction *first, const struct instruction *last)
{
    vec_push(&code->kept, {first->address, last->address + last->length});
    for (const struct instruction *at = first; at <= last; at++) {
        struct instruction *exits[] = {at->rip_offset ? NULL : code_find(code, at->target),
                                       at == last ? code_next(code, at) : NULL};
        for (size_t i = 0; i < COUNT_OF(exits); i++)
            if (exits[i])
                exits[i]->flags |= MAY_BE_ENTRY;
    }
}

static void keep_unreached(const struct search *search)
{
    struct code *code = search->code;
    vec_each (last, &code->instructions) {
        const struct instruction *first = last;
        if (*marks_of(search, first) & REACHED)
            continue;
        while (code_next(code, last) && !(*marks_of(search, last + 1) & REACHED))
            last++;
        if (!is_alignment(search, first, last))
            keep(code, first, last);
    }
}

void reach_find(struct code *code)
{
    AUTO_FREE uint8_t *marks = xcalloc(code->instructions.count, 1);
    struct search search = {code, marks};
    vec_each (first, &code->instructions)
        if (first->flags & STARTS_FUNCTION)
            mark_targets(&search, first, function_end(code, first));
    vec_each (first, &code->instructions) {
        if (first->flags & STARTS_FUNCTION) {
            reach(&search, first);
            reach_labels(&search, first, function_end(code, first));
        }
    }
    AUTO_VEC u64s_t pads = {0};
    unwind_landing_pads(code->image, &pads);
    vec_each (pad, &pads)
        reach(&search, code_find(code, *pad));
    follow(&search);
    keep_unreached(&search);
    vec_free(&search.pending);
}
