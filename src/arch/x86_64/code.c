#include "arch/x86_64/code.h"

#include "arch/x86_64/blocks.h"
#include "arch/x86_64/checks.h"
#include "arch/x86_64/decode.h"
#include "arch/x86_64/text_data.h"
#include "base/text.h"

enum { BUCKET_SHIFT = 5 };

#define MAX_MODULE_SIZE (1UL << 30) /* the module and its copy share the 2 GiB that rel32 spans */

bool code_decode(const struct image *image, uint64_t address, ZydisDecodedInstruction *decoded,
                 ZydisDecodedOperand *operands)
{
    const struct section *section = image_section_at(image, address);
    if (!section)
        return false;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    const uint8_t *bytes = section->bytes + (address - section->start);
    size_t size = section->end - address;
    return ZYAN_SUCCESS(operands
                            ? ZydisDecoderDecodeFull(&decoder, bytes, size, decoded, operands)
                            : ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, decoded));
}

static enum instruction_kind classify(const ZydisDecodedInstruction *decoded)
{
    bool direct = decoded->raw.imm[0].is_relative;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return INSTRUCTION_PADDING;
    case ZYDIS_MNEMONIC_JMP:
        return direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
        return INSTRUCTION_STOP;
    case ZYDIS_MNEMONIC_XBEGIN:
        return INSTRUCTION_PLAIN;
    default:
        if (!direct)
            return INSTRUCTION_PLAIN;
        return (decoded->opcode & 0xf0) == 0xe0 ? INSTRUCTION_SHORT_BRANCH : INSTRUCTION_BRANCH;
    }
}

static struct instruction summarize(const ZydisDecodedInstruction *decoded, uint64_t address)
{
    struct instruction instruction = {address, 0, decoded->length, classify(decoded)};
    uint64_t next = address + decoded->length;
    if (decoded->raw.imm[0].is_relative) {
        instruction.target = next + decoded->raw.imm[0].value.s;
        if (instruction.kind == INSTRUCTION_PLAIN)
            instruction.rip_offset = decoded->raw.imm[0].offset;
    } else if (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 0 &&
               decoded->raw.modrm.rm == 5 && decoded->raw.disp.size == 32) {
        instruction.target = next + decoded->raw.disp.value;
        instruction.rip_offset = decoded->raw.disp.offset;
    } else if (decoded->raw.disp.value == ASAN_SHADOW_OFFSET) {
        instruction.flags = USES_SHADOW;
    }
    return instruction;
}

static bool is_far(const ZydisDecodedInstruction *decoded)
{
    return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && decoded->opcode == 0xff &&
           (decoded->raw.modrm.reg == 3 || decoded->raw.modrm.reg == 5);
}

/* On failure, some of the function's instructions may have been added. */
static bool decode_function(struct code *code, const ZydisDecoder *decoder, struct range function)
{
    const uint8_t *bytes = image_bytes(code->image, function.start, function.end - function.start);
    for (uint64_t at = function.start; bytes && at < function.end;) {
        ZydisDecodedInstruction decoded;
        if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(decoder, NULL, bytes + (at - function.start),
                                                      function.end - at, &decoded)))
            return false;
        struct instruction instruction = summarize(&decoded, at);
        if (is_far(&decoded) ||
            (instruction.rip_offset && instruction.rip_offset + 4 > instruction.length))
            return false;
        instruction.flags |= at == function.start ? STARTS_FUNCTION : 0;
        vec_push(&code->instructions, instruction);
        at += decoded.length;
    }
    return bytes;
}

static void index_instructions(struct code *code)
{
    code->buckets.count = 0;
    for (size_t i = 0; i < code->instructions.count; i++) {
        uint32_t offset = code->instructions.items[i].address - code->instructions.items[0].address;
        while (code->buckets.count <= offset >> BUCKET_SHIFT)
            vec_push(&code->buckets, i);
    }
}

/* Finds the addresses that rule out copying the function that holds them: data, and jumps into the
 * middle of an instruction. */
static void find_hazards(const struct code *code, u64s_t *ret)
{
    text_data_find(code, ret);
    vec_each (jump, &code->instructions)
        if (jump->target && !jump->rip_offset && !code_find(code, jump->target))
            vec_push(ret, jump->target);
    set_normalize(ret);
}

/* Appends the addresses that the dropped functions lead to. */
static void drop_unsafe_functions(struct code *code, u32s_t *exits)
{
    AUTO_VEC u64s_t hazards = {0};
    find_hazards(code, &hazards);
    size_t functions = 0, kept = 0, next = 0;
    vec_each (function, &code->functions) {
        size_t before = vec_count_at_most(&hazards, function->end - 1);
        bool is_safe = !before || hazards.items[before - 1] < function->start;
        for (; next < code->instructions.count &&
               code->instructions.items[next].address < function->end;
             next++) {
            if (is_safe)
                code->instructions.items[kept++] = code->instructions.items[next];
            else
                vec_push(exits, code->instructions.items[next].target);
        }
        if (is_safe)
            code->functions.items[functions++] = *function;
    }
    code->functions.count = functions;
    code->instructions.count = kept;
}

/* Under -fsanitize=function, Clang 14 starts a C++ function with a jump over a signature and
 * its type, which callers read as data. */
struct range code_body(const struct image *image, struct range function)
{
    static const uint8_t signature[] = {0xeb, 0x06, 'v', '2'};
    enum { SIZE = 8 };
    const uint8_t *bytes = image_bytes(image, function.start, SIZE);
    if (bytes && function.end - function.start > SIZE &&
        !memcmp(bytes, signature, sizeof signature))
        function.start += SIZE;
    return function;
}

static void decode_functions(struct code *code, const ranges_t *functions)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    vec_each (function, functions) {
        size_t before = code->instructions.count;
        struct range body = code_body(code->image, *function);
        if (decode_function(code, &decoder, body))
            vec_push(&code->functions, body);
        else
            code->instructions.count = before;
    }
    index_instructions(code);
    AUTO_VEC u32s_t exits = {0};
    drop_unsafe_functions(code, &exits);
    index_instructions(code);
    vec_each (address, &exits) {
        struct instruction *entry = code_find(code, *address);
        if (entry)
            entry->flags |= STARTS_BLOCK | IS_ENTRY;
    }
}

const char *code_callee_name(const struct code *code, const struct instruction *call)
{
    if (call->rip_offset)
        return (const char *)map_get(&code->image->imports, call->target);
    return call->target ? image_callee_name(code->image, call->target) : NULL;
}

bool code_falls_through(const struct code *code, const struct instruction *at)
{
    static const char *const final[] = {"abort",         "exit",          "_exit",
                                        "__assert_fail", "longjmp",       "__stack_chk_fail",
                                        "__cxa_throw",   "_Unwind_Resume"};
    bool leaves = instruction_is_call(at) && !code_find(code, at->target);
    const char *name = leaves ? code_callee_name(code, at) : NULL;
    for (size_t i = 0; name && i < COUNT_OF(final); i++)
        if (!strcmp(name, final[i]))
            return false;
    if (name && text_starts(name, "__asan_report_"))
        return strstr(name, "_noabort");
    return !instruction_ends_path(at);
}

static void classify_call(const struct code *code, struct instruction *call)
{
    static const char *const reports[] = {"__asan_report_", "__msan_warning", "__ubsan_handle_",
                                          NULL};
    static const char *const hooks[] = {"__asan_", "__msan_", "__tsan_", "__sanitizer_", NULL};
    const char *name = code_callee_name(code, call) ?: "";
    if (text_starts(name, "__sanitizer_cov_trace_"))
        call->kind = INSTRUCTION_COVERAGE;
    else if (text_starts_any(name, reports))
        call->flags |= CALLS_REPORT | CALLS_RUNTIME;
    else if (text_starts_any(name, hooks))
        call->flags |= CALLS_RUNTIME;
}

struct error *code_create(const struct image *image, const ranges_t *functions, struct code **ret)
{
    if (image->extent.end > MAX_MODULE_SIZE ||
        (functions->count && vec_last(functions)->end > image->extent.end))
        return error_create("it spans more than %lu MiB", MAX_MODULE_SIZE >> 20);
    struct code *code = xcalloc(1, sizeof *code);
    code->image = image;
    decode_functions(code, functions);
    vec_each (instruction, &code->instructions)
        if (instruction_is_call(instruction) && !code_find(code, instruction->target))
            classify_call(code, instruction);
    checks_recognize(code);
    blocks_find(code);
    *ret = code;
    return NULL;
}

void code_destroy(struct code *code)
{
    if (!code)
        return;
    vec_free(&code->functions);
    vec_free(&code->instructions);
    vec_free(&code->kept);
    vec_free(&code->blocks);
    vec_free(&code->buckets);
    free(code);
}

struct instruction *code_find(const struct code *code, uint64_t address)
{
    if (!code->instructions.count)
        return NULL;
    struct instruction *all = code->instructions.items, *last = vec_last(&code->instructions);
    if (address < all->address || address > last->address)
        return NULL;
    struct instruction *found = all + code->buckets.items[(address - all->address) >> BUCKET_SHIFT];
    while (found->address < address)
        found++;
    return found->address == address ? found : NULL;
}

const struct instruction *code_find_over(const struct code *code, uint64_t address)
{
    for (uint64_t back = 0; back < ZYDIS_MAX_INSTRUCTION_LENGTH; back++) {
        const struct instruction *at = code_find(code, address - back);
        if (at)
            return back < at->length ? at : NULL;
    }
    return NULL;
}

struct instruction *code_next(const struct code *code, const struct instruction *instruction)
{
    struct instruction *next = (struct instruction *)instruction + 1;
    bool adjacent = instruction != vec_last(&code->instructions) &&
                    next->address == instruction->address + instruction->length;
    return adjacent ? next : NULL;
}

void code_list_parts(const struct image *image, const ranges_t *own, struct range function,
                     u64s_t *ret)
{
    ZydisDecodedInstruction decoded;
    for (uint64_t at = code_body(image, function).start;
         at < function.end && code_decode(image, at, &decoded, NULL); at += decoded.length) {
        uint64_t target = at + decoded.length + decoded.raw.imm[0].value.s;
        if (!decoded.raw.imm[0].is_relative || decoded.mnemonic == ZYDIS_MNEMONIC_CALL ||
            (target >= function.start && target < function.end))
            continue;
        const struct range *part = ranges_find(own, target);
        if (part && (part->start != target || decoded.mnemonic != ZYDIS_MNEMONIC_JMP))
            vec_push(ret, target);
    }
}

uint32_t code_block_at(const struct code *code, uint64_t address)
{
    size_t low = 0, high = code->blocks.count;
    while (low + 1 < high) {
        size_t middle = low + (high - low) / 2;
        *(code->blocks.items[middle] <= address ? &low : &high) = middle;
    }
    return low;
}
