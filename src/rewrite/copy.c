/* Each instruction is copied in order, after a mark if it starts a block. Calls push the original
 * return address, so that unwinding, exceptions and longjmp see an unchanged program. Returns and
 * indirect jumps are left as they are: they land in the original text, which leads back here. */
#include "rewrite/copy.h"

#include "arch/x86_64/emit.h"
#include "rewrite/redirect.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_COPY_SIZE (900UL << 20)

/* A rel32 field that points to an instruction's copy. */
struct link {
    uint32_t field, instruction;
};

struct builder {
    const struct code *code;
    struct emitter out;
    u32s_t code_fixups;
    u64s_t returns; /* in reverse order of their places before the code */
    VEC(struct agent_location) locations;
    VEC(struct agent_probe) probes;
    VEC(struct link) links;
    bool has_step; /* the instruction being copied does */
};

/* Makes the rel32 at `field` point to a place in the module. Its instruction ends the output. */
static void point_to_module(struct builder *builder, size_t field, uint32_t address)
{
    emit_patch(&builder->out.bytes, field, address - builder->out.bytes.count);
    vec_push(&builder->code_fixups, field);
}

/* The output since `start` does nothing but record. */
static void end_probe(struct builder *builder, size_t start)
{
    vec_push(&builder->probes, {start, builder->out.bytes.count});
}

static void emit_target(struct builder *builder, uint32_t address)
{
    size_t field = builder->out.bytes.count;
    const struct instruction *target = code_find(builder->code, address);
    emit_u32(&builder->out, 0);
    if (target)
        vec_push(&builder->links, {field, target - builder->code->instructions.items});
    else
        point_to_module(builder, field, address);
}

static void emit_jump(struct builder *builder, uint32_t address)
{
    EMIT(&builder->out, 0xe9);
    emit_target(builder, address);
}

static void emit_original(struct builder *builder, const struct instruction *instruction,
                          const uint8_t *bytes, size_t skipped)
{
    size_t start = builder->out.bytes.count - skipped;
    vec_append(&builder->out.bytes, bytes + skipped, instruction->length - skipped);
    if (instruction->rip_offset)
        point_to_module(builder, start + instruction->rip_offset, instruction->target);
}

static void emit_push_return(struct builder *builder, const struct instruction *call)
{
    vec_push(&builder->returns, call->address + call->length);
    EMIT(&builder->out, 0xff, 0x35); /* push slot(%rip) */
    emit_u32(&builder->out,
             -(builder->returns.count * sizeof(uint64_t) + builder->out.bytes.count + 4));
}

/* The operand is read first, as the call would read it, and parked below the return address. */
static void emit_indirect_call(struct builder *builder, const struct instruction *call,
                               const uint8_t *bytes)
{
    enum { NOTRACK = 0x3e, BND = 0xf2, DATA16 = 0x66, CALL_TO_PUSH = 0x20 /* ff /2 to ff /6 */ };
    size_t skipped = 0;
    while (bytes[skipped] == NOTRACK || bytes[skipped] == BND || bytes[skipped] == DATA16)
        skipped++;
    size_t modrm = builder->out.bytes.count + 1;
    for (size_t i = skipped; bytes[i] != 0xff; i++)
        modrm++;
    emit_original(builder, call, bytes, skipped);
    builder->out.bytes.items[modrm] ^= CALL_TO_PUSH;
    if (builder->has_step) {
        size_t start = builder->out.bytes.count;
        emit_callee_start(&builder->out);
        EMIT(&builder->out, 0x48, 0x8b, 0x0c, 0x24); /* mov (%rsp), %rcx */
        emit_callee_end(&builder->out);
        end_probe(builder, start);
    }
    EMIT(&builder->out, 0x8f, 0x44, 0x24, 0xf0); /* pop -16(%rsp) */
    emit_push_return(builder, call);
    EMIT(&builder->out, AGENT_CALL_JUMP);
}

static void emit_instruction(struct builder *builder, const struct instruction *instruction,
                             const uint8_t *bytes)
{
    const uint8_t *end = bytes + instruction->length;
    switch (instruction->kind) {
    case INSTRUCTION_PADDING:
    case INSTRUCTION_COVERAGE:
        return;
    case INSTRUCTION_BRANCH: {
        bool is_long = instruction->length >= 6 && end[-6] == 0x0f;
        EMIT(&builder->out, 0x0f, 0x80 | (end[is_long ? -5 : -2] & 0x0f));
        return emit_target(builder, instruction->target);
    }
    case INSTRUCTION_SHORT_BRANCH:
        vec_append(&builder->out.bytes, bytes, instruction->length - 1U);
        EMIT(&builder->out, 2, 0xeb, 5); /* if taken, skip the hop over the long jump */
        return emit_jump(builder, instruction->target);
    case INSTRUCTION_CALL:
        emit_push_return(builder, instruction);
        return emit_jump(builder, instruction->target);
    case INSTRUCTION_JUMP:
        return emit_jump(builder, instruction->target);
    case INSTRUCTION_INDIRECT_CALL:
        return emit_indirect_call(builder, instruction, bytes);
    default:
        return emit_original(builder, instruction, bytes, 0);
    }
}

/* Steps hold no memory, so a tail call through a global variable notes where it leads. */
static void emit_probes(struct builder *builder, const struct instruction *call)
{
    size_t start = builder->out.bytes.count;
    emit_step(&builder->out);
    end_probe(builder, start);
    emit_note(builder->code, call, vec_last(&builder->probes));
    if (!call->rip_offset || call->kind != INSTRUCTION_INDIRECT_JUMP)
        return;
    start = builder->out.bytes.count;
    emit_callee_start(&builder->out);
    EMIT(&builder->out, 0x48, 0x8b, 0x0d, 0, 0, 0, 0); /* mov variable(%rip), %rcx */
    point_to_module(builder, builder->out.bytes.count - sizeof(uint32_t), call->target);
    emit_callee_end(&builder->out);
    end_probe(builder, start);
}

static bool is_stepped(const struct code *code, const struct copy_options *options,
                       struct range function, uint32_t block)
{
    /* GCC moves a function's reports to a part of their own, which runs no block. */
    const struct symbol *symbol = image_function_at(code->image, function.start);
    if (options->stepped_blocks && (code_find(code, function.start)->flags & IS_CHECK ||
                                    (symbol && strstr(symbol->name, ".cold"))))
        return true;
    for (; options->stepped_blocks && block < code->blocks.count &&
           code->blocks.items[block] < function.end;
         block++)
        if (set_contains(options->stepped_blocks, options->first_block + block))
            return true;
    return false;
}

/* `*block` is the index of the function's first block, and then of the next function's. */
static void emit_function(struct builder *builder, const struct copy_options *options,
                          struct range function, uint32_t *block)
{
    const struct code *code = builder->code;
    const uint8_t *bytes = image_bytes(code->image, function.start, function.end - function.start);
    bool stepped = is_stepped(code, options, function, *block);
    const struct instruction *at = code_find(code, function.start);
    for (; at <= vec_last(&code->instructions) && at->address < function.end; at++) {
        vec_push(&builder->locations, {builder->out.bytes.count, at->address});
        bool is_watched =
            stepped && at->kind != INSTRUCTION_PADDING && at->kind != INSTRUCTION_COVERAGE &&
            (!(at->flags & IS_CHECK) || at->kind == INSTRUCTION_PLAIN || at->flags & CALLS_REPORT);
        if (is_watched && options->has_slots) /* first, where copy_slot() looks for it */
            emit_slot(&builder->out);
        if (at->flags & STARTS_BLOCK)
            emit_mark(&builder->out, options->first_block + (*block)++);
        builder->has_step = is_watched && !options->has_slots;
        if (builder->has_step)
            emit_probes(builder, at);
        emit_instruction(builder, at, bytes + (at->address - function.start));
        if (is_watched && options->has_slots && at->kind == INSTRUCTION_PLAIN)
            emit_slot(&builder->out);
    }
    if (!instruction_ends_path(at - 1))
        emit_jump(builder, function.end);
}

static void build(struct builder *builder, const struct copy_options *options)
{
    vec_reserve(&builder->locations, builder->code->instructions.count);
    for (size_t i = 0; options->has_slots && i < AGENT_STUBS_SIZE; i++)
        EMIT(&builder->out, 0xcc);
    emit_recorder(&builder->out);
    uint32_t block = 0;
    vec_each (function, &builder->code->functions)
        emit_function(builder, options, *function, &block);
    vec_each (link, &builder->links)
        emit_patch(&builder->out.bytes, link->field,
                   builder->locations.items[link->instruction].copy - (link->field + 4));
    while (builder->returns.count % (AGENT_PAGE / sizeof(uint64_t)))
        vec_push(&builder->returns, 0);
    for (size_t i = 0, j = builder->returns.count; i + 1 < j; i++) {
        uint64_t first = builder->returns.items[i];
        builder->returns.items[i] = builder->returns.items[--j];
        builder->returns.items[j] = first;
    }
}

static bool write_part(struct copy *copy, const void *data, size_t size, struct agent_part *ret)
{
    *ret = (struct agent_part){copy->size, size};
    copy->size += (size + 15) & ~15UL;
    return pwrite(copy->fd, data, size, (off_t)ret->offset) == (ssize_t)size;
}

#define WRITE_PART(copy, vec, ret) \
    write_part(copy, (vec)->items, (vec)->count * sizeof *(vec)->items, ret)

static struct error *finish_file(struct copy *copy, const struct agent_copy *header, int seals)
{
    if (pwrite(copy->fd, header, sizeof *header, 0) != sizeof *header ||
        fcntl(copy->fd, F_ADD_SEALS, seals | F_SEAL_SHRINK))
        return error_os("cannot store the instrumented copy");
    void *file = mmap(NULL, copy->size, PROT_READ, MAP_SHARED, copy->fd, 0);
    if (file == MAP_FAILED)
        return error_os("cannot map the instrumented copy");
    copy->file = file;
    return NULL;
}

static struct copy *open_file(void)
{
    struct copy *copy = xcalloc(1, sizeof *copy);
    copy->size = AGENT_PAGE;
    copy->fd = memfd_create("igor-copy", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return copy;
}

static struct error *hand_over(struct copy *copy, struct error *error, struct copy **ret)
{
    if (error)
        copy_destroy(copy);
    else
        *ret = copy;
    return error;
}

static struct error *write_copy(struct copy *copy, const struct builder *builder,
                                const struct redirect *redirect)
{
    const struct image *image = builder->code->image;
    struct agent_copy header = {image->extent.start, image->extent.end, redirect->start};
    if (copy->fd < 0 || !WRITE_PART(copy, &builder->out.bytes, &header.code) ||
        !WRITE_PART(copy, &builder->returns, &header.returns) ||
        !WRITE_PART(copy, &builder->code_fixups, &header.code_fixups) ||
        !WRITE_PART(copy, &redirect->pieces, &header.pieces) ||
        !WRITE_PART(copy, &redirect->text, &header.text) ||
        !WRITE_PART(copy, &redirect->fixups, &header.text_fixups) ||
        !WRITE_PART(copy, &builder->locations, &header.locations) ||
        !WRITE_PART(copy, &builder->probes, &header.probes))
        return error_os("cannot store the instrumented copy");
    return finish_file(copy, &header, F_SEAL_FUTURE_WRITE);
}

struct error *copy_create(const struct code *code, const struct copy_options *options,
                          struct copy **ret)
{
    if (!code->instructions.count)
        return error_create("no functions were found in it");
    struct builder builder = {.code = code, .out.thread_offset = options->thread_offset};
    build(&builder, options);
    struct redirect redirect;
    redirect_init(&redirect, code, builder.locations.items);
    struct copy *copy = open_file();
    struct error *error = builder.out.bytes.count > MAX_COPY_SIZE
                              ? error_create("its copy would exceed %lu MiB", MAX_COPY_SIZE >> 20)
                              : write_copy(copy, &builder, &redirect);
    redirect_deinit(&redirect);
    vec_free(&builder.out.bytes);
    vec_free(&builder.code_fixups);
    vec_free(&builder.returns);
    vec_free(&builder.locations);
    vec_free(&builder.probes);
    vec_free(&builder.links);
    return hand_over(copy, error, ret);
}

struct error *copy_create_traps(const traps_t *traps, struct copy **ret)
{
    struct copy *copy = open_file();
    struct agent_copy header = {0};
    return hand_over(copy,
                     copy->fd >= 0 && WRITE_PART(copy, traps, &header.traps)
                         ? finish_file(copy, &header, 0)
                         : error_os("cannot store the instrumented copy"),
                     ret);
}

bool copy_trap_was_hit(const struct copy *copy, size_t index)
{
    return ((const struct agent_trap *)((const char *)copy->file + AGENT_PAGE))[index].was_hit;
}

void copy_destroy(struct copy *copy)
{
    if (!copy)
        return;
    if (copy->file)
        munmap((void *)copy->file, copy->size);
    if (copy->fd >= 0)
        close(copy->fd);
    free(copy);
}

static const struct agent_location *locations_of(const struct copy *copy)
{
    return (const void *)((const char *)copy->file + copy->file->locations.offset);
}

const struct instruction *copy_instruction_at(const struct copy *copy, const struct code *code,
                                              uint64_t offset)
{
    const struct agent_location *locations = locations_of(copy);
    size_t low = 0, high = offset < copy->file->code.size ? code->instructions.count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (locations[middle].copy <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &code->instructions.items[low - 1] : NULL;
}

uint32_t copy_slot(const struct copy *copy, const struct code *code, uint64_t address,
                   bool is_after)
{
    const struct instruction *at = code_find(code, address);
    if (!at || (is_after && !code_next(code, at)))
        return 0;
    /* A call returns to the next instruction, and the slot after any other lies before that. */
    uint32_t slot = locations_of(copy)[at - code->instructions.items + is_after].copy -
                    (is_after && !instruction_is_call(at) ? AGENT_SLOT_SIZE : 0);
    const uint8_t *bytes = (const uint8_t *)copy->file + copy->file->code.offset;
    return slot + AGENT_SLOT_SIZE <= copy->file->code.size && emit_is_slot(bytes + slot) ? slot : 0;
}
