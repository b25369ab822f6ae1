#include "history/members.h"

#include "base/hash.h"
#include "history/path.h"

enum { MAX_MAKERS = 4 };

const struct record_type *members_find_type(const struct slice *whole, value_id block)
{
    AUTO_VEC path_t path = {0};
    if (!value_is(whole, block, KIND(BLOCK)) ||
        value_has(whole, value_at(whole, block)->a, IS_VARIABLE))
        return NULL;
    path_of(whole, block, &path);
    struct mistaking types = {.size = value_at(whole, block)->extra};
    const struct record_type *type = NULL;
    for (size_t i = path.count; !type && i-- > path.count - MIN(path.count, MAX_MAKERS);)
        type =
            program_find_typing(whole->program, path.items[i].place, path.items[i].inlined, types)
                .fit;
    return type;
}

/* Whether the frame's function has a store to the member, on any path. */
static bool may_set(struct program *program, const struct path_frame *frame,
                    struct access_type member)
{
    const struct module *module = program_module_at(program, frame->place);
    const struct code *code = module ? module->code : NULL;
    const struct range *function =
        code ? ranges_find(&code->functions, place_address(frame->place)) : NULL;
    for (const struct instruction *at = function ? code_find(code, function->start) : NULL;
         at && at->address < function->end; at = code_next(code, at)) {
        struct effect effect;
        effect_decode(code->image, at, &effect);
        if (effect.target.kind != OPERAND_MEMORY ||
            (effect.displacement && effect.displacement != member.offset))
            continue;
        const struct source_frame *own = program_own_frame(program, module->tag | at->address);
        if (!own || strcmp(own->function, frame->source->function) != 0)
            continue;
        struct access_type type = program_find_type(program, module->tag | at->address);
        if (records_are_same(type.object, member.object) && type.offset == member.offset)
            return true;
    }
    return false;
}

struct unset_member members_find_unset(const struct slice *whole, const trail_t *pointer)
{
    value_id blank = *vec_last(pointer), load = pointer->count > 1 ? vec_last(pointer)[-1] : 0;
    if (!value_is(whole, blank, KIND(BLANK)) || !value_is(whole, load, KIND(LOAD)))
        return (struct unset_member){0};
    const struct library_function *allocator = site_of(whole, blank)->callee;
    const struct value *block = value_at(whole, value_at(whole, blank)->a);
    struct access_type member = program_find_type(whole->program, value_place(whole, load));
    if (!member.object)
        member = (struct access_type){members_find_type(whole, value_at(whole, blank)->a),
                                      value_at(whole, load)->extra - (uint32_t)block->bits};
    /* An element of an array may be one that was never meant to be used. */
    if (!allocator || allocator->kind != LIBRARY_ALLOCATE || !member.object ||
        value_at(whole, load)->extra - (uint32_t)block->bits != member.offset ||
        block->extra != member.object->size)
        return (struct unset_member){0};
    struct unset_member unset = {hash_text(member.offset, member.object->name)};
    AUTO_VEC path_t path = {0};
    path_of(whole, blank, &path);
    for (size_t i = path.count; i-- > path.count - MIN(path.count, MAX_MAKERS);)
        if (may_set(whole->program, &path.items[i], member))
            return (struct unset_member){unset.member, path.items[i].place, path.items[i].inlined};
    return unset;
}
