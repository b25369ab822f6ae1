/* What the files that build a history share. For this folder only. */
#pragma once

#include "history/history.h"

enum { SMALL_COPY = 256 };       /* bytes: a copy of a structure, and not of an array */
enum { VALUES_PER_STEP = 1024 }; /* no step makes more */

static inline struct frame *current_frame(const struct history *history)
{
    return vec_last(&history->thread->frames);
}

/* strays.c: sets a new value's object and stray from its operands. */
void strays_inherit(struct history *history, struct value *value);
/* Before the history's blocks are updated. */
void strays_allocate(struct history *history, value_id block, uint64_t start, uint64_t size,
                     bool is_in_place);
void strays_release(struct history *history, value_id pointer, uint64_t address);
/* The stray to blame if the access is one, or 0. `length` is that of a library call, or 0. */
uint16_t strays_check(struct history *history, value_id pointer, value_id length,
                      struct range range, enum access access);
/* The same after a write, whose bytes out of bounds then depend on the stray. */
void strays_check_write(struct history *history, value_id pointer, value_id length,
                        struct range range);
/* Before data is written to a range, as a part of an array that starts at `array`: notes the
 * pointers that it replaces. */
void strays_check_fields(struct history *history, uint64_t array, struct range range);
/* The stray that has replaced the pointer at an address, or 0. */
uint16_t strays_find_spoiler(struct history *history, uint64_t slot);
/* How long the string at an address is at least. */
uint64_t strays_text_length(struct history *history, uint64_t address);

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
    values[history->values.count].pass = history->sites.items[history->thread->last_site].count;
    if (kind == VALUE_GLOBAL || values[a].object || values[b].object || values[a].stray ||
        values[b].stray)
        strays_inherit(history, &values[history->values.count]);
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

/* history.c: the runner's history, as its last recording left it. */
struct history *history_of(struct runner *runner);
/* As history_record(), in the windows that history_of() has. */
struct error *history_record_windows(struct runner *runner, const bytes_t *input,
                                     const struct run **run, struct history **ret);
/* The site of the step with this `resume`. 0 if that is garbage, which a crashing target may well
 * write. */
uint32_t history_site(struct history *history, uint64_t resume);

/* slicing.c: sets the facts of the slice of the crash that `run` ended in, with the history's ids.
 * Free it with slice_free(). */
void slicing_find_facts(struct history *history, const struct run *run, struct slice *ret);

/* steps.c: takes in the thread's last step, whose results are in the registers `after`. */
void steps_take(struct history *history, const uint64_t *after);

/* moves.c: reading and writing memory. `bits` is NULL if what was read is not known. */
value_id moves_load(struct history *history, const uint64_t *bits, unsigned size);
void moves_store(struct history *history, value_id id);
void moves_copy_vector(struct history *history);
void moves_copy_block(struct history *history, uint64_t target, uint64_t source, uint64_t size,
                      value_id through);
/* Notes that the last step made or read `id`, if that is a store. Returns it. */
value_id moves_note(struct history *history, value_id id);
/* The value that a byte of memory is a part of, as a library function would read it. */
value_id moves_peek(struct history *history, uint64_t address);

/* calls.c: the stack of calls, and what library functions do. */
/* For an indirect call or jump: sets the site's callee by where it leads this time. */
void calls_resolve(struct history *history);
void calls_enter(struct history *history);
/* Makes the calls under way those of a run that comes out of a gap. False if they are not known. */
bool calls_resume(struct history *history, const struct agent_pause *pause);
/* A jump may be a call that reuses the frame. */
void calls_jump(struct history *history);
/* Ends the calls that the registers `after` show to be over. */
void calls_leave(struct history *history, const uint64_t *after);

/* fibers.c: changes the calls under way when a thread goes to another stack. */
void fibers_before_call(struct history *history);
/* After each step, with the stack pointer that it left. */
void fibers_follow(struct history *history, const struct site *site, uint64_t stack);
void fibers_clear(fibers_t *fibers);

/* collector.c: drops the values that nothing holds, and numbers the others anew. */
void collector_run(struct history *history);

/* fault.c */
struct fault fault_find(struct history *history, const struct crash *crash);

/* inputs.c: whether the value was read from memory that no step wrote. */
bool inputs_is_unseen(const struct history *history, value_id id);
/* Its offset in the input, or -1. This is slow. */
int64_t inputs_locate(const struct history *history, value_id id);

/* texts.c: sets the slice's `fault.unterminated`, once the rest of its fault and its tests are
 * known. */
void texts_find_facts(struct history *history, struct slice *slice);

/* stops.c: if one of libc's checked functions stopped the run, makes the slice's crash the overrun
 * that it prevented, as ASan would have reported it. */
void stops_describe_overrun(struct history *history, struct slice *slice);
/* If the program or a check of the compiler's did, sets the failed test or the check. */
void stops_find_check(struct history *history, struct slice *slice);

/* rewind.c: if the slice's crash is the victim of a stray access, records the run again up to that,
 * and makes it the slice's crash. *current becomes NULL if the access was not seen again. */
struct error *rewind_to_stray(struct history **current, struct slice *slice);
