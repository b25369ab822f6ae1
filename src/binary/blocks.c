/* The copy makes returns and indirect jumps to original addresses, so each such address needs a
 * jump back to the copy. Guessing one too many is harmless. One that is missed traps, and only
 * costs time, as long as no other entry's jump covers it: hence MAY_BE_ENTRY. */
#include "binary/blocks.h"

#include "base/text.h"

static bool add_flags(struct instruction *instruction, unsigned flags)
{
    if (instruction)
        instruction->flags |= flags;
    return instruction;
}

/* A position-independent jump table holds 32-bit distances from its own start. */
static void scan_jump_table(struct code *code, uint64_t table)
{
    const struct section *section = image_section_at(code->image, table);
    int32_t distance;
    for (uint64_t at = table; section && !section->is_code && at + sizeof distance <= section->end;
         at += sizeof distance) {
        memcpy(&distance, section->bytes + (at - section->start), sizeof distance);
        if (!add_flags(code_find(code, table + distance), STARTS_BLOCK | IS_ENTRY))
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

static void scan_function(struct code *code, struct instruction *first)
{
    struct instruction *end = first;
    bool has_indirect_jump = false;
    for (;
         end == first || (end <= vec_last(&code->instructions) && !(end->flags & STARTS_FUNCTION));
         end++)
        has_indirect_jump |= end->kind == INSTRUCTION_INDIRECT_JUMP;
    first->flags |= STARTS_BLOCK | IS_ENTRY;
    for (struct instruction *at = first; has_indirect_jump && at < end; at++)
        if (at->rip_offset && !add_flags(code_find(code, at->target), STARTS_BLOCK | IS_ENTRY))
            scan_jump_table(code, at->target);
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
        reached |=
            is_target[instruction - code->instructions.items] || instruction->flags & IS_ENTRY;
        if (!reached && instruction->kind != INSTRUCTION_PADDING) {
            instruction->flags |= STARTS_BLOCK | IS_ENTRY;
            reached = true;
        }
        reached &= !instruction_ends_path(instruction);
    }
}

void blocks_find(struct code *code)
{
    vec_each (instruction, &code->instructions) {
        if (instruction->flags & STARTS_FUNCTION)
            scan_function(code, instruction);
        follow_instruction(code, instruction);
    }
    vec_each (section, &code->image->sections)
        scan_pointers(code, section);
    mark_unreached(code);
    vec_each (instruction, &code->instructions) {
        if (instruction->flags & IS_CHECK && instruction->kind != INSTRUCTION_BRANCH)
            instruction->flags &= ~STARTS_BLOCK;
        if (instruction->flags & STARTS_BLOCK)
            vec_push(&code->blocks, instruction->address);
    }
}
