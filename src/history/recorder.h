/* What the files that build a history share. For this folder only. */
#pragma once

#include "history/history.h"

enum { VALUES_PER_STEP = 1024 }; /* no step makes more */

static inline struct frame *current_frame(const struct history *history)
{
    return vec_last(&history->thread->frames);
}

/* A value made by the step that is being taken in. */
static inline value_id add_value(struct history *history, enum value_kind kind, value_id a,
                                 value_id b)
{
    struct value *values = history->values.items;
    bool is_fixed = kind == VALUE_CONSTANT || kind == VALUE_GLOBAL || kind == VALUE_LOCAL;
    bool is_derived = kind >= VALUE_RETURN && a;
    uint8_t inherited = values[a].flags | (kind >= VALUE_SUM ? values[b].flags : 0);
    values[history->values.count] = (struct value){0,
                                                   a,
                                                   b,
                                                   history->thread->last_site,
                                                   current_frame(history)->context,
                                                   0,
                                                   kind,
                                                   0,
                                                   is_derived ? inherited & IS_VARIABLE
                                                   : is_fixed ? 0
                                                              : IS_VARIABLE};
    return history->values.count++;
}

static inline value_id with_bits(struct history *history, value_id id, uint64_t bits, unsigned size)
{
    struct value *value = &history->values.items[id];
    value->size = MIN(size, 8);
    value->bits = low_bytes(bits, size);
    value->flags |= HAS_BITS;
    return id;
}

/* steps.c: takes in the thread's last step, whose results are in the registers `after`. */
void steps_take(struct history *history, const uint64_t *after);

/* moves.c: reading and writing memory. `bits` is NULL if what was read is not known. */
value_id moves_load(struct history *history, const uint64_t *bits, unsigned size);
void moves_store(struct history *history, value_id id);
void moves_copy_vector(struct history *history);
void moves_copy_block(struct history *history, uint64_t target, uint64_t source, uint64_t size,
                      value_id through);
/* The value that a byte of memory is a part of, as a library function would read it. */
value_id moves_peek(struct history *history, uint64_t address);

/* calls.c: the stack of calls, and what library functions do. */
/* For an indirect call or jump: sets the site's callee by where it leads this time. */
void calls_resolve(struct history *history);
void calls_enter(struct history *history);
/* A jump may be a call that reuses the frame. */
void calls_jump(struct history *history);
/* Ends the calls that the registers `after` show to be over. */
void calls_leave(struct history *history, const uint64_t *after);

/* collector.c: drops the values that nothing holds, and numbers the others anew. */
void collector_run(struct history *history);
