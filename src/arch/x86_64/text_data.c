/* Starts at each instruction that comes by an address in the code, and follows that address through
 * registers, variables, branches and calls to see whether memory is read through it. */
#include "arch/x86_64/text_data.h"

#include "arch/x86_64/decode.h"
#include "base/text.h"

#include <elf.h>

enum { MAX_STEPS = 200, MAX_SLOTS = 8 }; /* for each address that is followed */

#define BIT(name) (1U << (ZYDIS_REGISTER_##name - ZYDIS_REGISTER_RAX))
#define ARGUMENTS (BIT(RDI) | BIT(RSI) | BIT(RDX) | BIT(RCX) | BIT(R8) | BIT(R9))
#define PRESERVED (BIT(RSP) | BIT(RBX) | BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15))

struct decoding {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Where the address is, just before an instruction. */
struct holders {
    const struct instruction *at;
    uint32_t registers;
    uint64_t slots[MAX_SLOTS]; /* see slot_of(); 0 for none */
};

struct finder {
    const struct code *code;
    struct map relocated; /* from a word in data to the address in the code that it will hold */
    VEC(struct holders) paths;
    u64s_t *found;
};

static bool is_in_code(const struct code *code, uint64_t address)
{
    const struct section *section = image_section_at(code->image, address);
    return section && section->is_code;
}

static uint32_t bit_of(ZydisRegister reg)
{
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15 ? 1U << (reg - ZYDIS_REGISTER_RAX)
                                                                  : 0;
}

static bool is_access(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

/* A number for a variable at a fixed distance from a register, or 0. Its low bits are the
 * register's. */
static uint64_t slot_of(const ZydisDecodedOperand *operand)
{
    if (!is_access(operand) || operand->mem.index || !bit_of(operand->mem.base))
        return 0;
    return (uint64_t)operand->mem.disp.value << 32 | bit_of(operand->mem.base);
}

static bool is_based_on(const struct holders *holders, const ZydisDecodedOperand *operand)
{
    return holders->registers & (bit_of(operand->mem.base) | bit_of(operand->mem.index));
}

static bool holds(const struct holders *holders, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return holders->registers & bit_of(operand->reg.value);
    uint64_t slot = slot_of(operand);
    for (size_t i = 0; slot && i < MAX_SLOTS; i++)
        if (holders->slots[i] == slot)
            return true;
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !is_access(operand) &&
           is_based_on(holders, operand);
}

static void forget(struct holders *holders, uint32_t registers)
{
    holders->registers &= ~registers;
    for (size_t i = 0; i < MAX_SLOTS; i++)
        if (holders->slots[i] & registers)
            holders->slots[i] = 0;
}

static void assign(struct holders *holders, const ZydisDecodedOperand *operand, bool is_address)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        forget(holders, bit_of(operand->reg.value));
        holders->registers |= is_address ? bit_of(operand->reg.value) : 0;
    }
    uint64_t slot = slot_of(operand);
    for (size_t i = 0; slot && i < MAX_SLOTS; i++) {
        if (holders->slots[i] && holders->slots[i] != slot)
            continue;
        holders->slots[i] = is_address ? slot : 0;
        is_address = false;
    }
}

/* Whether the first operand is the address afterwards, or not far from it. */
static bool passes_on(const struct holders *holders, const struct decoding *decoding)
{
    const ZydisDecodedOperand *to = &decoding->operands[0], *from = &decoding->operands[1];
    switch (decoding->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
        return holds(holders, from);
    case ZYDIS_MNEMONIC_ADD:
        return holds(holders, to) || holds(holders, from);
    case ZYDIS_MNEMONIC_SUB:
        return holds(holders, to) && !holds(holders, from);
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        return holds(holders, to);
    default:
        return decoding->instruction.meta.category == ZYDIS_CATEGORY_CMOV &&
               (holds(holders, to) || holds(holders, from));
    }
}

static void step(struct finder *finder, struct holders *holders, uint64_t address)
{
    struct decoding next;
    if (!code_decode(finder->code->image, holders->at->address, &next.instruction, next.operands))
        return;
    bool is_passed_on = passes_on(holders, &next) && next.operands[0].size >= 32;
    const ZydisDecodedOperand *end = next.operands + next.instruction.operand_count;
    for (const ZydisDecodedOperand *operand = next.operands; operand < end; operand++)
        if (is_access(operand) && is_based_on(holders, operand))
            vec_push(finder->found, address + operand->mem.disp.value);
    if (instruction_is_call(holders->at)) /* which leaves the stack pointer as it was */
        return;
    for (const ZydisDecodedOperand *operand = next.operands; operand < end; operand++)
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            assign(holders, operand, is_passed_on && operand == next.operands);
}

static bool reads_its_arguments(const char *function)
{
    static const char *const names[] = {"memcpy",        "memmove",        "memcmp",
                                        "bcmp",          "memchr",         "__memcpy_chk",
                                        "__asan_memcpy", "__asan_memmove", NULL};
    static const char interceptor[] = "__interceptor_";
    return text_starts_any(
        function + (text_starts(function, interceptor) ? strlen(interceptor) : 0), names);
}

static void add_path(struct finder *finder, struct holders holders, const struct instruction *at)
{
    static const uint64_t no_slots[MAX_SLOTS];
    holders.at = at;
    if (!at || (!holders.registers && !memcmp(holders.slots, no_slots, sizeof no_slots)))
        return;
    vec_each (path, &finder->paths)
        if (path->at == at && path->registers == holders.registers)
            return;
    vec_push(&finder->paths, holders);
}

/* Adds the paths that go on from `holders.at`. */
static void go_on(struct finder *finder, struct holders holders, uint64_t address)
{
    const struct code *code = finder->code;
    const struct instruction *at = holders.at;
    const struct instruction *target = at->rip_offset ? NULL : code_find(code, at->target);
    bool leaves = instruction_is_call(at) || (instruction_ends_path(at) && !target);
    if (leaves && holders.registers & (BIT(RDI) | BIT(RSI)) &&
        reads_its_arguments(code_callee_name(code, at) ?: ""))
        vec_push(finder->found, address);
    if (instruction_is_call(at)) {
        add_path(finder, (struct holders){.registers = holders.registers & ARGUMENTS}, target);
        forget(&holders, ~PRESERVED);
    } else {
        add_path(finder, holders, target);
    }
    const struct instruction *next = code_next(code, at);
    if (next && !(next->flags & STARTS_FUNCTION) && code_falls_through(code, at))
        add_path(finder, holders, next);
}

/* The instruction `at` has put `address` in `operand`. */
static void follow(struct finder *finder, const struct instruction *at,
                   const ZydisDecodedOperand *operand, uint64_t address)
{
    struct holders first = {at};
    assign(&first, operand, true);
    finder->paths.count = 0;
    go_on(finder, first, address);
    for (size_t i = 0; i < MIN(finder->paths.count, MAX_STEPS); i++) {
        struct holders holders = finder->paths.items[i];
        if (holders.at->kind != INSTRUCTION_PADDING)
            step(finder, &holders, address);
        go_on(finder, holders, address);
    }
}

static void read_relocations(struct finder *finder)
{
    const struct image *image = finder->code->image;
    const struct section *table = NULL, *symbols = NULL;
    vec_each (section, &image->sections) {
        table = strcmp(section->name, ".rela.dyn") ? table : section;
        symbols = strcmp(section->name, ".dynsym") ? symbols : section;
    }
    Elf64_Rela relocation;
    for (size_t at = 0; table && symbols && at + sizeof relocation <= table->end - table->start;
         at += sizeof relocation) {
        memcpy(&relocation, table->bytes + at, sizeof relocation);
        Elf64_Sym symbol = {0};
        size_t offset = ELF64_R_SYM(relocation.r_info) * sizeof symbol;
        if (offset + sizeof symbol <= symbols->end - symbols->start)
            memcpy(&symbol, symbols->bytes + offset, sizeof symbol);
        uint64_t address = symbol.st_value + relocation.r_addend;
        if (is_in_code(finder->code, address))
            *map_at(&finder->relocated, relocation.r_offset) = address;
    }
}

/* The address in the code that the word at `address` starts out with, or 0. */
static uint64_t pointer_at(const struct finder *finder, uint64_t address)
{
    uint64_t pointer = map_get(&finder->relocated, address);
    const uint8_t *bytes = image_bytes(finder->code->image, address, sizeof pointer);
    if (!pointer && bytes && finder->code->image->extent.start)
        memcpy(&pointer, bytes, sizeof pointer);
    return is_in_code(finder->code, pointer) ? pointer : 0;
}

/* A displacement from a register may be a mere offset that equals an address in the code. It counts
 * where a table could start: where no ordinary instruction leads on. */
static bool could_start_table(const struct code *code, uint64_t address)
{
    const struct instruction *at = code_find(code, address);
    return at && (at->flags & STARTS_FUNCTION || instruction_ends_path(at - 1) ||
                  instruction_is_call(at - 1) || at[-1].kind == INSTRUCTION_PADDING);
}

static void examine_operand(struct finder *finder, const struct instruction *at,
                            const struct decoding *decoding, const ZydisDecodedOperand *operand)
{
    const struct code *code = finder->code;
    bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    bool is_relative = is_memory && operand->mem.base == ZYDIS_REGISTER_RIP;
    /* Only a program at a fixed address has absolute ones. */
    if (!is_relative && (!code->image->extent.start ||
                         (!is_memory && operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)))
        return;
    uint64_t address = is_relative ? at->target
                       : is_memory ? (uint64_t)operand->mem.disp.value
                                   : operand->imm.value.u;
    ZydisMnemonic mnemonic = decoding->instruction.mnemonic;
    if (!is_in_code(code, address)) {
        if (is_access(operand) &&
            (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_ADD) &&
            operand != decoding->operands && pointer_at(finder, address))
            follow(finder, at, decoding->operands, pointer_at(finder, address));
    } else if (is_access(operand)) {
        if (is_relative || !operand->mem.base || could_start_table(code, address))
            vec_push(finder->found, address);
    } else if (is_relative && !code_find(code, address)) {
        vec_push(finder->found, address);
    } else if (is_relative || mnemonic == ZYDIS_MNEMONIC_MOV || could_start_table(code, address)) {
        if (decoding->operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            follow(finder, at, decoding->operands, address);
    }
}

/* A callee that starts by taking its return address may find data there. */
static void examine_call(struct finder *finder, const struct instruction *call)
{
    const struct instruction *callee = code_find(finder->code, call->target);
    uint64_t address = call->address + call->length;
    struct decoding first;
    if (!callee ||
        !code_decode(finder->code->image, callee->address, &first.instruction, first.operands))
        return;
    const ZydisDecodedOperand *from = &first.operands[1];
    if (first.instruction.mnemonic == ZYDIS_MNEMONIC_POP)
        vec_push(finder->found, address);
    else if (first.instruction.mnemonic == ZYDIS_MNEMONIC_MOV && slot_of(from) &&
             from->mem.base == ZYDIS_REGISTER_RSP && !from->mem.disp.value)
        follow(finder, callee, first.operands, address);
}

/* Spares most instructions a full decoding. */
static bool may_name_code(const struct finder *finder, const struct instruction *at)
{
    const struct code *code = finder->code;
    if (at->rip_offset)
        return is_in_code(code, at->target) || pointer_at(finder, at->target);
    const struct range extent = code->image->extent;
    uint32_t number;
    if (!extent.start || at->target || at->length <= sizeof number)
        return false;
    const uint8_t *bytes = image_bytes(code->image, at->address, at->length);
    for (size_t i = 1; i + sizeof number <= at->length; i++) {
        memcpy(&number, bytes + i, sizeof number);
        if (number >= extent.start && number < extent.end)
            return true;
    }
    return false;
}

void text_data_find(const struct code *code, u64s_t *ret)
{
    struct finder finder = {code, .found = ret};
    ret->count = 0;
    read_relocations(&finder);
    vec_each (at, &code->instructions) {
        struct decoding decoding;
        if (at->kind == INSTRUCTION_CALL)
            examine_call(&finder, at);
        else if (at->kind != INSTRUCTION_PADDING && may_name_code(&finder, at) &&
                 code_decode(code->image, at->address, &decoding.instruction, decoding.operands))
            for (size_t i = 0; i < decoding.instruction.operand_count_visible; i++)
                examine_operand(&finder, at, &decoding, &decoding.operands[i]);
    }
    map_free(&finder.relocated);
    vec_free(&finder.paths);
    set_normalize(ret);
}
