/* The lives and types of objects: who held one when it died, and what it really is. */
#pragma once

#include "history/value.h"

struct history;
struct slice;

/* What a history keeps for this while its run goes on. */
struct lives {
    uint32_t frees;
};

/* What a slice keeps. */
struct life_facts {
    value_id event; /* the VALUE_BLOCK or VALUE_FREE of the fault's block, or 0 */
};

typedef void id_visitor(void *context, value_id *ids, size_t count);

/* Before each run. */
void lives_reset(struct lives *lives);
void lives_free(struct lives *lives);
/* Once a call that left no steps has returned, and the history has taken in what it did. */
void lives_note_call(struct history *history, const struct frame *frame, uint64_t result);
/* Calls `visit` with the ids that each holds, which it may change. */
void lives_visit(struct lives *lives, id_visitor *visit, void *context);
void lives_visit_facts(struct life_facts *facts, id_visitor *visit, void *context);
/* Call once the slice's other facts are known. The ids are the history's. */
void lives_find_facts(struct history *history, struct slice *slice);
