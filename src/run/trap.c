#include "run/trap.h"

#include <signal.h>

/* The last instruction of the block at `start`. */
static const struct instruction *find_block_end(const struct code *code, uint64_t start)
{
    const struct instruction *at = code_find(code, start);
    for (const struct instruction *next;
         at && (next = code_next(code, at)) && !(next->flags & STARTS_BLOCK);)
        at = next;
    return at;
}

void trap_find_check(struct run *run, struct program *program)
{
    struct crash *crash = &run->crash;
    if (crash->signal != SIGILL || !crash->frame_count || run->tail.count < 2)
        return;
    place_t trap = program_block_place(program, *vec_last(&run->tail)),
            before = program_block_place(program, run->tail.items[run->tail.count - 2]);
    const struct module *module = program_module_at(program, before);
    if (trap != crash->frames[0] || !module || !module->code)
        return;
    const struct instruction *branch = find_block_end(module->code, place_address(before));
    if (!branch || !instruction_is_branch(branch))
        return;
    /* A plain run confirms the crash by its function. */
    const struct source_frame *own = program_own_frame(program, trap),
                              *check = program_own_frame(program, module->tag | branch->address);
    if (own && check && check->line && !strcmp(own->function, check->function))
        crash->frames[0] = module->tag | branch->address;
}
