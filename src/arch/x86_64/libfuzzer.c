/* libFuzzer starts like this:
 *
 *     main:          return FuzzerDriver(&argc, &argv, LLVMFuzzerTestOneInput);
 *     FuzzerDriver:  EF = new ExternalFunctions();
 *                    if (EF->LLVMFuzzerInitialize) EF->LLVMFuzzerInitialize(argc, argv);
 *
 * The initializer is the first member that the constructor sets. */
#include "arch/x86_64/libfuzzer.h"

#include "arch/x86_64/code.h"
#include "arch/x86_64/decode.h"

enum { MAX_INSTRUCTIONS = 128 }; /* read from the start of each function */

struct reader {
    const struct image *image;
    uint64_t next;
    int count;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool read_next(struct reader *reader)
{
    if (reader->count++ == MAX_INSTRUCTIONS ||
        !code_decode(reader->image, reader->next, &reader->decoded, reader->operands))
        return false;
    reader->next += reader->decoded.length;
    return reader->decoded.mnemonic != ZYDIS_MNEMONIC_RET;
}

/* The function in "lea function(%rip), %reg" or "mov $function, %reg", or 0. */
static uint64_t loaded_function(const struct reader *reader)
{
    const ZydisDecodedOperand *source = &reader->operands[1];
    uint64_t address = 0;
    if (reader->decoded.mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RIP)
        address = reader->next + source->mem.disp.value;
    else if (reader->decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
             source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        address = source->imm.value.u;
    const struct section *section = image_section_at(reader->image, address);
    return section && section->is_code ? address : 0;
}

/* The last function that `function` calls before its end, or before its first indirect call. */
static uint64_t last_direct_callee(const struct image *image, uint64_t function)
{
    uint64_t callee = 0;
    for (struct reader reader = {image, function}; read_next(&reader);) {
        if (reader.decoded.mnemonic != ZYDIS_MNEMONIC_CALL)
            continue;
        if (reader.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            break;
        callee = reader.next + reader.operands[0].imm.value.s;
    }
    return callee;
}

uint64_t libfuzzer_find_entry(const struct image *image, uint64_t main)
{
    for (struct reader reader = {image, main}; read_next(&reader);)
        if (loaded_function(&reader))
            return loaded_function(&reader);
    return 0;
}

uint64_t libfuzzer_find_initializer(const struct image *image, uint64_t main)
{
    uint64_t constructor = last_direct_callee(image, last_direct_callee(image, main)), loaded = 0;
    for (struct reader reader = {image, constructor}; read_next(&reader);
         loaded = loaded_function(&reader)) {
        const ZydisDecodedOperand *to = &reader.operands[0];
        if (reader.decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
            to->type == ZYDIS_OPERAND_TYPE_MEMORY && !to->mem.disp.value)
            return loaded;
    }
    return 0;
}
