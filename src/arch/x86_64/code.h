/* A module's own instructions, decoded once, with the basic blocks and the entries among them. */
#pragma once

#include "elf/image.h"

enum { ASAN_SHADOW_OFFSET = 0x7fff8000, LONGEST_INSTRUCTION = 15 };

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_PADDING,
    INSTRUCTION_BRANCH,       /* jcc */
    INSTRUCTION_SHORT_BRANCH, /* jrcxz and loop, which have no long form */
    INSTRUCTION_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_STOP,     /* ret, ud2, hlt or int3 */
    INSTRUCTION_COVERAGE, /* a call to a fuzzer's coverage hook, which the copy leaves out */
};

enum instruction_flag {
    STARTS_FUNCTION = 1 << 0,
    STARTS_BLOCK = 1 << 1,
    IS_ENTRY = 1 << 2,     /* control comes here through the original text */
    MAY_BE_ENTRY = 1 << 3, /* nothing falls into it, so unknown code may jump here */
    IS_CHECK = 1 << 4,     /* a sanitizer's branch or slow path: no part of the program's graph */
    CALLS_RUNTIME = 1 << 5,
    CALLS_REPORT = 1 << 6,
    USES_SHADOW = 1 << 7,
};

struct instruction {
    uint32_t address;
    uint32_t target; /* of a direct branch or call, or of a rip-relative operand */
    uint8_t length;
    uint8_t kind, flags;
    uint8_t rip_offset; /* where its rip-relative field starts, or 0 */
};

struct code {
    const struct image *image;
    ranges_t functions; /* the own functions that are safe to copy */
    VEC(struct instruction) instructions;
    ranges_t kept;  /* the parts of those functions that may be data, rising */
    u32s_t blocks;  /* their addresses, rising */
    u32s_t buckets; /* speeds up code_find() */
};

/* The code refers to `image`, which must outlive it. */
struct error *code_create(const struct image *image, const ranges_t *functions, struct code **ret);
void code_destroy(struct code *code);

/* The instruction that starts at `address`, or NULL. */
struct instruction *code_find(const struct code *code, uint64_t address);
/* The instruction that holds `address`, as a call holds its frame's, or NULL. */
const struct instruction *code_find_over(const struct code *code, uint64_t address);
/* The instruction that lies right after `instruction`, or NULL. */
struct instruction *code_next(const struct code *code, const struct instruction *instruction);
/* The name of the function that a call runs, or NULL. */
const char *code_callee_name(const struct code *code, const struct instruction *call);
/* False for a jump, a return, or a call that is known never to return. */
bool code_falls_through(const struct code *code, const struct instruction *at);
/* A function without the data that may stand at its start. */
struct range code_body(const struct image *image, struct range function);
/* Appends the places in other own functions that this one jumps to, other than by a tail call. A
 * cold part jumps back into the middle of its function, so the two are copied together. */
void code_list_parts(const struct image *image, const ranges_t *own, struct range function,
                     u64s_t *ret);

static inline bool instruction_is_call(const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_CALL || instruction->kind == INSTRUCTION_INDIRECT_CALL;
}

static inline bool instruction_is_branch(const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_BRANCH || instruction->kind == INSTRUCTION_SHORT_BRANCH;
}

static inline bool instruction_ends_path(const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_STOP ||
           instruction->kind == INSTRUCTION_INDIRECT_JUMP;
}
/* The index of the block that holds an instruction's address. */
uint32_t code_block_at(const struct code *code, uint64_t address);

/* The address of the byte in which ASan says whether an address may be used. */
static inline uint64_t asan_shadow_of(uint64_t address)
{
    return (address >> 3) + ASAN_SHADOW_OFFSET;
}
