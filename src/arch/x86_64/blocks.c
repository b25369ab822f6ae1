/* The copy makes returns and indirect jumps to original addresses, so each such address needs a
 * jump back to the copy. Guessing one too many is harmless: see reach.h. One that is missed traps,
 * and only costs time, as long as no other entry's jump covers it: hence MAY_BE_ENTRY. */
#include "arch/x86_64/blocks.h"

#include "arch/x86_64/decode.h"
#include "arch/x86_64/reach.h"
#include "base/text.h"

static bool add_flags(struct instruction *instruction, unsigned flags)
{
    if (instruction)
        instruction->flags |= flags;
    return instruction;
}

/* A position-independent table holds 32-bit distances from `base`: its own start, or a label. */
static void scan_distances(struct code *code, uint64_t table, uint64_t base)
{
    const struct section *section = image_section_at(code->image, table);
    int32_t distance;
    for (uint64_t at = table; section && !section->is_code && at + sizeof distance <= section->end;
         at += sizeof distance) {
        memcpy(&distance, section->bytes + (at - section->start), sizeof distance);
        if (!add_flags(code_find(code, base + distance), STARTS_BLOCK | IS_ENTRY))
            return;
    }
}

/* Absolute jump tables and labels kept as values stand in data, or in its relocations. */
static void scan_pointers(struct code *code, const struct section *section)
{
    static const char *const holders[] = {".rodata", ".data", ".rela.dyn", NULL};
    uint64_t pointer;
    if (!text_starts_any(section->name, holders))
        return;
    /* Where there are relocations, an equal number in constant data is a coincidence. */
    if (!code->image->extent.start && text_starts(section->name, ".rodata"))
        return;
    for (uint64_t at = (section->start + 7) & ~7UL; at + sizeof pointer <= section->end;
         at += sizeof pointer) {
        memcpy(&pointer, section->bytes + (at - section->start), sizeof pointer);
        add_flags(code_find(code, pointer), STARTS_BLOCK | IS_ENTRY);
    }
}

/* The address that an operand names, or 0. Only a program at a fixed address has absolute ones. */
static uint64_t named_address(const struct code *code, const struct instruction *instruction)
{
    if (instruction->rip_offset)
        return instruction->target;
    ZydisDecodedInstruction decoded;
    if (!code->image->extent.start || instruction->kind != INSTRUCTION_PLAIN ||
        !code_decode(code->image, instruction->address, &decoded, NULL))
        return 0;
    uint64_t immediate = decoded.raw.imm[0].value.u;
    return image_section_at(code->image, immediate) ? immediate : (uint64_t)decoded.raw.disp.value;
}

/* Finds where the indirect jumps of a function may lead. */
static void scan_tables(struct code *code, const struct instruction *first,
                        const struct instruction *end)
{
    AUTO_VEC u64s_t labels = {0};
    AUTO_VEC u64s_t tables = {0};
    for (const struct instruction *at = first; at < end; at++) {
        uint64_t address = named_address(code, at);
        struct instruction *label = code_find(code, address);
        if (add_flags(label, STARTS_BLOCK | IS_ENTRY) && !(label->flags & STARTS_FUNCTION))
            vec_push(&labels, address);
        else if (!label && image_section_at(code->image, address))
            vec_push(&tables, address);
    }
    set_normalize(&labels);
    set_normalize(&tables);
    vec_each (table, &tables) {
        scan_distances(code, *table, *table);
        vec_each (label, &labels)
            scan_distances(code, *table, *label);
    }
}

static void scan_function(struct code *code, struct instruction *first)
{
    const struct instruction *end = first;
    bool has_indirect_jump = false;
    do
        has_indirect_jump |= end->kind == INSTRUCTION_INDIRECT_JUMP;
    while (end++ != vec_last(&code->instructions) && !(end->flags & STARTS_FUNCTION));
    first->flags |= STARTS_BLOCK | IS_ENTRY;
    if (has_indirect_jump)
        scan_tables(code, first, end);
}

static void follow_instruction(struct code *code, struct instruction *instruction)
{
    struct instruction *next = code_next(code, instruction);
    unsigned starts = instruction->flags & (IS_CHECK | CALLS_RUNTIME) ? 0 : STARTS_BLOCK;
    if (instruction->target && !instruction->rip_offset)
        add_flags(code_find(code, instruction->target), starts);
    if (instruction_is_branch(instruction))
        add_flags(next, starts);
    else if (instruction_is_call(instruction))
        add_flags(next, starts | IS_ENTRY);
    else if (instruction_ends_path(instruction) || instruction->kind == INSTRUCTION_PADDING)
        add_flags(next, MAY_BE_ENTRY);
}

static bool is_fatal_report(const struct code *code, const struct instruction *call)
{
    return call->flags & CALLS_REPORT && !code_falls_through(code, call);
}

/* Code that nothing falls or visibly jumps into is a landing pad, or a label that we missed. */
static void mark_unreached(struct code *code)
{
    AUTO_FREE bool *is_target = xcalloc(code->instructions.count, sizeof *is_target);
    vec_each (instruction, &code->instructions) {
        const struct instruction *target = code_find(code, instruction->target);
        if (target)
            is_target[target - code->instructions.items] = true;
    }
    bool reached = false;
    vec_each (instruction, &code->instructions) {
        if (is_target[instruction - code->instructions.items] || instruction->flags & STARTS_BLOCK)
            reached = true;
        else if (reached && is_fatal_report(code, instruction - 1))
            reached = false;
        if (!reached && instruction->kind != INSTRUCTION_PADDING) {
            instruction->flags |= STARTS_BLOCK | IS_ENTRY;
            reached = true;
        }
        reached &= !instruction_ends_path(instruction);
    }
}

void blocks_find(struct code *code)
{
    vec_each (instruction, &code->instructions)
        if (instruction->flags & STARTS_FUNCTION)
            scan_function(code, instruction);
    vec_each (section, &code->image->sections)
        scan_pointers(code, section);
    reach_find(code);
    vec_each (instruction, &code->instructions)
        follow_instruction(code, instruction);
    mark_unreached(code);
    vec_each (instruction, &code->instructions) {
        if (instruction->flags & IS_CHECK && instruction->kind != INSTRUCTION_BRANCH)
            instruction->flags &= ~STARTS_BLOCK;
        if (instruction->flags & STARTS_BLOCK)
            vec_push(&code->blocks, instruction->address);
    }
}
