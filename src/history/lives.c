#include "history/lives.h"

#include "history/recorder.h"

void lives_reset(struct lives *lives)
{
    lives->frees = 0;
}

void lives_free(struct lives *lives)
{
}

void lives_note_call(struct history *history, const struct frame *frame, uint64_t result)
{
    history->lives.frees += frame->callee && frame->callee->kind == LIBRARY_FREE;
}

void lives_visit(struct lives *lives, id_visitor *visit, void *context)
{
}

void lives_visit_facts(struct life_facts *facts, id_visitor *visit, void *context)
{
    visit(context, &facts->event, 1);
}

void lives_find_facts(struct history *history, struct slice *slice)
{
    slice->lives.event = map_get(&history->blocks, slice->block.start);
}
