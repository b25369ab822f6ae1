#include "binary/check_site.h"

#include "base/file.h"
#include "elf/own_code.h"

enum { MAX_PATH = 24 }; /* instructions from a check's branch to its call */

enum match { MATCH_NONE, MATCH_LINE, MATCH_COLUMN };

static enum match match(struct program *program, place_t place, const struct source_frame *position)
{
    const struct source_frame *frame = program_own_frame(program, place);
    if (!frame || !frame->file || frame->line != position->line ||
        strcmp(path_name(frame->file), path_name(position->file)) != 0)
        return MATCH_NONE;
    return frame->column == position->column ? MATCH_COLUMN : MATCH_LINE;
}

static bool leads_to(const struct code *code, const struct instruction *at,
                     const struct instruction *call)
{
    for (int i = 0; at && at != call && i < MAX_PATH; i++)
        at = at->kind == INSTRUCTION_JUMP                             ? code_find(code, at->target)
             : instruction_ends_path(at) || instruction_is_branch(at) ? NULL
                                                                      : code_next(code, at);
    return at == call;
}

static place_t find_branch(struct program *program, const struct module *module, place_t place,
                           const struct source_frame *position)
{
    const struct code *code = module->code;
    const struct instruction *call = code_find_over(code, place_address(place));
    if (!call)
        return place;
    const struct range *function =
        &code->functions.items[vec_count_at_most(&code->functions, call->address) - 1];
    for (const struct instruction *at = code_find(code, function->start);
         at && at->address < function->end; at = code_next(code, at))
        if (instruction_is_branch(at) &&
            (leads_to(code, code_find(code, at->target), call) ||
             leads_to(code, code_next(code, at), call)) &&
            match(program, module->tag | at->address, position) > match(program, place, position))
            place = module->tag | at->address;
    return place;
}

place_t check_site_find(struct program *program, place_t call, const struct source_frame *position)
{
    const struct module *module = program_module_at(program, call);
    const struct source_frame *frame = program_own_frame(program, call);
    if (!module || !frame || own_code_is_standard("", position->file) ||
        match(program, call, position) == MATCH_COLUMN)
        return call;
    place_t place = module->code ? find_branch(program, module, call, position) : call;
    return match(program, place, position)
               ? place
               : program_define_named(program, frame->function, position->file, position->line,
                                      position->column);
}
